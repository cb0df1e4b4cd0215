package profile

import (
	"errors"
	"slices"
	"time"
)

// State is what a thread does, apart from being in MPI. The numbers are part of the format.
type State uint8

// The states. The first four and the last two are known from samples, and the others are timed.
const (
	User         State = iota
	System             // in a system call
	Faulting           // in a page fault
	Formatting         // in a function of a stream, such as fprintf, on the way to or from a file
	IO                 // in a call on a file
	MPIIO              // in a call of MPI-IO that involves no other rank, which is time in MPI too
	CollectiveIO       // in any other call of MPI-IO
	Mutex              // waiting for a mutex, a read-write lock or a spin lock
	Critical           // waiting for a critical section or a lock of OpenMP's
	Condition          // waiting for a condition variable or a semaphore
	Join               // waiting for a thread to end
	Barrier            // waiting in a barrier of pthreads
	Team               // waiting for its OpenMP team or its tasks
	Idle               // a worker of OpenMP's that has done its part of a region, and waits for the next
	Sleep              // asleep, or in poll or select
	Await              // waiting for a pipe, a socket, a lock on a file or a child process
	InRuntime          // in an OpenMP runtime while it has work, as when it takes a chunk of a loop
	Retrying           // in an OpenMP runtime, trying a lock or waiting for an iteration that it depends on
	States             // their number
)

// Names of the locations with a State that stand for no one function.
const (
	WaitingForThreads = "[waiting for threads]"
	InOpenMPRuntime   = "[OpenMP runtime]"
	RetryingInOpenMP  = "[OpenMP lock or dependence]"
	FormattingData    = "[formatting]"
)

// IsIO reports whether the time is spent on files.
func (s State) IsIO() bool { return s == Formatting || s == IO || s == MPIIO || s == CollectiveIO }

// IsLock reports whether another thread must let this one go on.
func (s State) IsLock() bool { return s.IsContention() || s == Condition || s == Join }

// IsContention reports whether another thread holds a lock that this one wants.
func (s State) IsContention() bool { return s == Mutex || s == Critical || s == Retrying }

// IsThreadWait reports whether the thread waits for a team of threads, or for work from it.
func (s State) IsThreadWait() bool { return s == Barrier || s == Team || s == Idle }

// IsTimed reports whether a Life has the time in the state.
func (s State) IsTimed() bool { return s >= IO && s < InRuntime }

// IsTeamWork reports whether the time of a thread that calls no MPI can hold up one that does. Only an OpenMP worker never sleeps for lack of work.
func (s State) IsTeamWork(isWorker bool) bool {
	return s == IO || s == Formatting || isWorker && (s == Sleep || s == Await)
}

// Life divides a thread's time, from its start or that of the recording to its end or the last observation.
type Life struct {
	Length time.Duration `cbor:"1,keyasint,omitempty"`
	// Timed holds the time in each State. It ends with the last that is not 0.
	Timed []time.Duration `cbor:"2,keyasint,omitempty"`
	// Spinning is its sampled CPU time while it waited, and InRuntime that in an OpenMP runtime at other times. Process.Samples has neither.
	Spinning  time.Duration `cbor:"3,keyasint,omitempty"`
	InRuntime time.Duration `cbor:"4,keyasint,omitempty"`
	// Retrying is its sampled CPU time in that state, which Process.Samples lacks too.
	Retrying time.Duration `cbor:"6,keyasint,omitempty"`
	// InLifecycle is its time in the calls that begin and end a rank.
	InLifecycle time.Duration `cbor:"5,keyasint,omitempty"`
}

// Contention returns its time waiting for locks that other threads held.
func (l *Life) Contention() time.Duration { return l.In(Mutex) + l.In(Critical) + l.Retrying }

// IsWorker reports whether it has served an OpenMP team.
func (l *Life) IsWorker() bool { return l.In(Idle) > 0 }

// OpensRegions reports whether it has led an OpenMP team, and served none.
func (l *Life) OpensRegions() bool { return l.In(Team) > 0 && !l.IsWorker() }

// In returns the time in a state that is timed.
func (l *Life) In(s State) time.Duration {
	if int(s) >= len(l.Timed) {
		return 0
	}
	return l.Timed[s]
}

// Wait adds up the samples of one thread in one state, by call path. A call of a sampling period or more has a sample of its own.
type Wait struct {
	Thread int // indexes Process.Threads
	// Stack indexes Node.Stacks. Its innermost location has the state.
	Stack  int
	Region int // indexes Process.Regions
	Time   time.Duration
}

// Waits is the table of a process.
type Waits []Wait

// MarshalBinary encodes the table.
func (ws Waits) MarshalBinary() ([]byte, error) {
	return encodeTable(ws, 4, func(w Wait, row []int64) {
		copy(row, []int64{int64(w.Thread), int64(w.Stack), int64(w.Region), int64(w.Time)})
	}), nil
}

// UnmarshalBinary decodes the table.
func (ws *Waits) UnmarshalBinary(data []byte) (err error) {
	*ws, err = decodeRows(nil, data, 4, func(w *Wait, r []int64) { *w = Wait{int(r[0]), int(r[1]), int(r[2]), time.Duration(r[3])} })
	return err
}

// HasLives is false in a result of an earlier release, which has no states, files or parallel regions.
func (p *Process) HasLives() bool {
	return slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.Life != nil })
}

// OwnMPIIO returns the process's time in the state MPIIO. Other ranks wait for that as they do for its computing.
func (p *Process) OwnMPIIO() (spent time.Duration) {
	for i := range p.Threads {
		if life := p.Threads[i].Life; life != nil {
			spent += life.In(MPIIO)
		}
	}
	return min(spent, p.MPI)
}

// AsSample returns a row as if its time were CPU time outside MPI.
func (w Wait) AsSample(node *Node) Sample {
	const usualLength = 10 * time.Millisecond
	return Sample{Thread: w.Thread, Stack: w.Stack, Function: None, Count: uint64(max(w.Time/usualLength, 1)), CPU: w.Time, Region: w.Region, State: node.StateOf(w.Stack)}
}

// StateOf returns the state in which an entry of the node's Stacks ends. That is User for code, and for a root.
func (n *Node) StateOf(stack int) State {
	if stack < 0 {
		return User
	}
	return n.Locations[n.Stacks[stack].Location].State
}

func (p *Process) checkStates() error {
	badThread := func(t Thread) bool {
		l := t.Life
		return l != nil && (!plausibleTimes(l.Length, l.Spinning, l.InRuntime, l.Retrying, l.InLifecycle) || !plausibleTimes(l.Timed...))
	}
	badWait := func(w Wait) bool {
		return !within(w.Thread, 0, len(p.Threads)) || !within(w.Stack, 0, len(p.Node.Stacks)) || !p.hasRegion(w.Region) || !plausibleTimes(w.Time)
	}
	if slices.ContainsFunc(p.Threads, badThread) || slices.ContainsFunc(p.Waits, badWait) {
		return errors.New("the states of its threads are impossible")
	}
	return nil
}
