package replay

import (
	"sync"
	"time"

	"github.com/gprof-mpi/gprof-mpi/pmu/x86"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// Further replays of a function stand for too little of its time to matter.
	maxTimedReplays, maxUntimedReplays = 48, 6
	// The first replays of a function are thorough.
	thoroughReplays = 2
	maxFunctions    = 1 << 16
)

// Function is a piece of machine code. Its addresses are its file's.
type Function struct {
	File       any // comparable, and the same in all processes
	Start, End uint64
}

// function is what a node knows of a Function.
type function struct {
	Function
	cpu, replayedAt, cost time.Duration
	pairLength            time.Duration
	successes             int
	repeats, failed       bool
	fastestRate           float64  // instructions in a nanosecond
	pagesKnownIn          *Process // the last process whose replay found pages to capture
	timed, untimed        []*record
	// pieces divides its code evenly, to tell when it has gone on to another loop.
	pieces [16]struct{ cpu, lastAt time.Duration }
	wants  *x86.Wants // belongs to the replay in progress
}

type record struct {
	profile.Replay
	owner   *Process
	address uint64
	others  []*function
}

// Node decides which functions of one job are replayed and how often, and holds the results.
// It and its processes are safe for concurrent use.
type Node struct {
	mutex         sync.Mutex
	functions     map[Function]*function
	hot, replayed []*function
	// used is the ranks' CPU time, and computing the part outside MPI.
	used, computing           time.Duration
	cost, stalls, typicalCost time.Duration
	problem                   string

	threads            float64
	refreshedAt        time.Time
	computingAtRefresh time.Duration

	// replaying says that a goroutine has the machine, whose decoded code is that of one process at one time.
	replaying bool
	machine   *x86.Machine
	decodedIn *Process
	decodedAt uint32
}

// NewNode returns a node on which nothing has run.
func NewNode() *Node {
	return &Node{functions: map[Function]*function{}, refreshedAt: time.Now(), machine: x86.New()}
}

// Summary says what replay has cost, and why any is missing.
func (n *Node) Summary() profile.Replaying {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	summary := profile.Replaying{Problem: n.problem, CPU: n.cost, Stalls: n.stalls}
	if n.exhausted() {
		summary.Problem = "its budget was spent"
	}
	return summary
}

// IsHot reports whether a function has had enough time to be worth a closer look.
func (n *Node) IsHot(f Function) bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.functions[f] != nil && n.functions[f].cpu >= hotTime
}
