// Package hangs finds out whom the ranks of a job wait for, and which of them can never go on. It claims a
// deadlock only where the ranks' counts of messages and collectives prove one. docs/hangs.md gives the rules.
package hangs

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Wait is a need that other ranks have yet to meet.
type Wait struct {
	profile.Need
	*group
}

// group is the ranks that can meet a need. Waits with the same share it.
type group struct {
	// Ranks must all act or, with Any, one of them. Unknown says that further ones, which are not recorded, might.
	Ranks        []*Rank
	Any, Unknown bool
	// sure lists those that are known not to have acted.
	sure    []*Rank
	stuck   int
	waiters []*Rank
}

func (g *group) isStuck() bool {
	if g.Any {
		return !g.Unknown && len(g.Ranks) > 0 && g.stuck == len(g.Ranks)
	}
	return g.stuck > 0
}

// Call is a thread's open call.
type Call struct {
	*profile.OpenCall
	Waits []Wait
	// open says that it has needs that are met, or may be, and busy that one is a collective, which can take any time.
	open, busy bool
}

// Cause returns a wait that keeps the call from ever returning, or nil.
func (c *Call) Cause() *Wait {
	free := slices.ContainsFunc(c.Waits, func(w Wait) bool { return !w.isStuck() })
	if c.Any && (free || c.open || c.Opaque) {
		return nil
	}
	if i := slices.IndexFunc(c.Waits, func(w Wait) bool { return w.isStuck() && !w.Buffered }); i >= 0 {
		return &c.Waits[i]
	}
	// A send that may have been buffered is the cause only if nothing else can be.
	if len(c.Waits) == 0 || free || c.Opaque || c.busy {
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

	// still says that it has not moved for long, so that its counts hold.
	still  bool
	lanes  map[lane][]uint32
	posted map[uint64][]profile.Need // receives and blocking collectives, by communicator
	groups []*group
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

// Analyze returns the job's ranks, in its order. lost tells those whose record is too old to say where they are.
func Analyze(job *profile.Job, lost func(*profile.Process) bool) []*Rank {
	a := newAnalysis(job, lost)
	var check []*Rank
	for _, r := range a.ranks {
		r.Stuck = r.still && r.Stall.FreeThreads == 0
		for _, c := range r.Calls {
			for _, n := range c.Needs {
				if g := a.groupOf(r, n); g != nil {
					c.Waits, g.waiters = append(c.Waits, Wait{n, g}), append(g.waiters, r)
				} else {
					c.open, c.busy = true, c.busy || n.Kind >= profile.All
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
		check = append(check, r)
	}
	// Whoever may go on frees those who wait for it. The rest keep each other stuck.
	for len(check) > 0 {
		r := check[len(check)-1]
		if check = check[:len(check)-1]; !r.Stuck || r.Finished || !slices.ContainsFunc(r.Calls, func(c *Call) bool { return c.Cause() == nil }) {
			continue
		}
		r.Stuck = false
		for _, g := range r.groups {
			was := g.isStuck()
			if g.stuck--; was && !g.isStuck() {
				check = append(check, g.waiters...)
			}
		}
	}
	return a.ranks
}

// patience is how long a rank must have stood still. A job that has been stopped cannot be watched for longer.
func patience(p *profile.Process) time.Duration {
	if p.Ended {
		return time.Second
	}
	return 2 * time.Second
}
