package states

import (
	"iter"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Piece is time in a state, under one call path.
type Piece struct {
	// Thread is None for a whole team. Region is a state of MPI_Pcontrol, or None if that is not known.
	Thread, Region int
	State          profile.State
	// Stack indexes the node's Stacks, or is a root. Name, unless it is empty, is one more frame within that.
	Stack int
	Name  string
	Time  time.Duration
	// body is 1 + the Body of its parallel region, or 0.
	body int
}

// Names of the time that has no call path.
const (
	notSampled = "[call not sampled]"
	idle       = "[idle between parallel regions]"
)

// Pieces yields a process's time on files, in locks, asleep and waiting for threads. It adds up to what was timed,
// with the sampled time of formatting and in OpenMP's runtime. Of a narrowed process it yields only the samples.
func Pieces(p *profile.Process, narrowed bool) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		type key struct {
			thread int
			state  profile.State
		}
		sampled := map[key]time.Duration{}
		for _, w := range p.Waits {
			sampled[key{w.Thread, p.Node.StateOf(w.Stack)}] += w.Time
		}
		// The samples lack only a thread's last few short calls, and a call that has not returned.
		explained := func(k key) time.Duration {
			life := p.Threads[k.thread].Life
			if narrowed || life == nil || !k.state.IsTimed() || sampled[k] == 0 {
				return sampled[k]
			}
			return min(life.In(k.state), sampled[k]+2*time.Second/time.Duration(max(p.SampleRate, 1)))
		}
		for _, w := range p.Waits {
			k := key{w.Thread, p.Node.StateOf(w.Stack)}
			spent := time.Duration(float64(w.Time) * float64(explained(k)) / float64(max(sampled[k], 1)))
			if !yield(Piece{Thread: w.Thread, Region: w.Region, State: k.state, Stack: w.Stack, Time: spent}) {
				return
			}
		}
		if narrowed {
			return
		}
		for i, t := range p.Threads {
			for state := profile.IO; state < profile.States && t.Life != nil; state++ {
				rest := t.Life.In(state) - explained(key{i, state})
				if rest > 0 && state != profile.Team && state != profile.Idle &&
					!yield(Piece{Thread: i, Region: profile.None, State: state, Stack: profile.None, Name: notSampled, Time: rest}) {
					return
				}
			}
		}
		piecesOfTeams(p, yield)
	}
}

// piecesOfTeams gives each parallel region the waiting of its threads. The rest lay between the regions.
func piecesOfTeams(p *profile.Process, yield func(Piece) bool) {
	if p.OpenMP == nil {
		return
	}
	var rest time.Duration
	for _, t := range p.Threads {
		if t.Life != nil {
			rest += t.Life.In(profile.Team) + t.Life.In(profile.Idle)
		}
	}
	piece := Piece{Thread: profile.None, Region: profile.None, State: profile.Team, Name: profile.WaitingForThreads}
	for _, region := range p.OpenMP.Regions {
		piece.Stack, piece.Time = region.Stack, min(region.Waiting, rest)
		rest, piece.body = rest-piece.Time, 1+region.Body
		if piece.Time > 0 && !yield(piece) {
			return
		}
	}
	if rest > 0 {
		yield(Piece{Thread: profile.None, Region: profile.None, State: profile.Idle, Stack: profile.None, Name: idle, Time: rest})
	}
}
