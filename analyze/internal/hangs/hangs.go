// Package hangs finds out whom the ranks of a job wait for, and which of them can never go on. It claims a
// deadlock only where the ranks' counts of messages and collectives prove one. docs/internals/hangs.md gives the rules.
package hangs

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Wait is a need that other ranks have yet to meet.
type Wait struct {
	profile.Need
	*waitGroup
}

// waitGroup is the ranks that can meet a need. Waits with the same share it.
type waitGroup struct {
	// Ranks must all act or, with Any, one of them. Unknown says that further ones, which are not recorded, might.
	Ranks        []*Rank
	Any, Unknown bool
	// sure lists those that are known not to have acted.
	sure    []*Rank
	stuck   int
	waiters []*Rank
}

func (g *waitGroup) isStuck() bool {
	if g.Any {
		return !g.Unknown && len(g.Ranks) > 0 && g.stuck == len(g.Ranks)
	}
	return g.stuck > 0
}

// Call is a thread's open call.
type Call struct {
	*profile.OpenCall
	Waits []Wait
	// mayBeMet says that it has needs that are met, or may be, and inCollective that one is a collective, which can take any time.
	mayBeMet, inCollective bool
}

// Cause returns a wait that keeps the call from ever returning, or nil.
func (c *Call) Cause() *Wait {
	free := slices.ContainsFunc(c.Waits, func(w Wait) bool { return !w.isStuck() })
	if c.Any && (free || c.mayBeMet || c.Opaque) {
		return nil
	}
	if i := slices.IndexFunc(c.Waits, func(w Wait) bool { return w.isStuck() && !w.Buffered }); i >= 0 {
		return &c.Waits[i]
	}
	// A send that may have been buffered is the cause only if nothing else can be.
	if len(c.Waits) == 0 || free || c.Opaque || c.inCollective {
		return nil
	}
	return &c.Waits[0]
}

// Rank is a process with its open calls.
type Rank struct {
	*profile.Process
	Calls []*Call
	// Stuck says that it will send nothing more: it is deadlocked, or has Finished.
	Stuck, Finished bool

	// stalled says that it has not moved for long, so that its counts hold.
	stalled bool
	lanes   map[lane][]uint32
	posted  map[uint64][]profile.Need // receives and blocking collectives, by communicator
	groups  []*waitGroup
}

// Blocker returns a rank that a stuck wait is stuck on, and one that is itself waiting if there is any.
func (w *Wait) Blocker(waiter *Rank) (blocker *Rank) {
	for _, r := range w.sure {
		if r.Stuck && r != waiter && !r.Finished {
			return r
		} else if r.Stuck && (blocker == nil || blocker == waiter) {
			blocker = r
		}
	}
	return blocker
}

// findStuckRanks returns the job's ranks, in its order. lost tells those whose record is too old to say where they are.
func findStuckRanks(job *profile.Job, lost func(*profile.Process) bool) []*Rank {
	a := newAnalysis(job, lost)
	for _, r := range a.ranks {
		r.Stuck = r.stalled && r.Stall.FreeThreads == 0
		for _, c := range r.Calls {
			for _, n := range c.Needs {
				if g := a.groupOf(r, n); g != nil {
					c.Waits = append(c.Waits, Wait{n, g})
					g.waiters = append(g.waiters, r)
				} else {
					c.mayBeMet = true
					c.inCollective = c.inCollective || n.Kind >= profile.All
				}
			}
		}
	}
	for _, r := range a.ranks {
		for _, g := range r.groups {
			if r.Stuck {
				g.stuck++
			}
		}
	}
	// Whoever may go on frees those who wait for it. The rest keep each other stuck.
	check := slices.Clone(a.ranks)
	for len(check) > 0 {
		r := check[len(check)-1]
		check = check[:len(check)-1]
		if !r.Stuck || r.Finished || !slices.ContainsFunc(r.Calls, func(c *Call) bool { return c.Cause() == nil }) {
			continue
		}
		r.Stuck = false
		for _, g := range r.groups {
			was := g.isStuck()
			g.stuck--
			if was && !g.isStuck() {
				check = append(check, g.waiters...)
			}
		}
	}
	return a.ranks
}

// leastStall is how long a rank must have stood still. A job that has been stopped cannot be watched for longer.
func leastStall(p *profile.Process) time.Duration {
	if p.Ended {
		return time.Second
	}
	return 2 * time.Second
}
