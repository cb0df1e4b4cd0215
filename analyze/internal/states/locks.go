package states

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// contention is the waiting of some working threads for locks that others held.
type contention struct {
	seconds float64
	threads int
}

func (c *contention) add(seconds float64) { c.seconds, c.threads = c.seconds+seconds, c.threads+1 }

func (c *contention) mean() float64 { return c.seconds / float64(max(c.threads, 1)) }

// contentionOf returns what locks have cost a rank, and the waiting of all its working threads.
// Threads in the background cost it no more than it has waited for them. One that hardly works belongs to an idle pool.
func contentionOf(p *profile.Process, rank *report.Rank) (lost float64, all contention) {
	const leastWorkShare = 0.02
	var foreground, background contention
	for i := range p.Threads {
		t, spent := &p.Threads[i], rank.Threads[i].Time
		if spent == nil {
			continue
		}
		waited, role := t.Life.Contention().Seconds(), RoleOf(t)
		works := spent.User+spent.System+spent.IO >= leastWorkShare*p.Wall.Seconds()
		switch {
		case role != InBackground && (works || waited > 0):
			foreground.add(waited)
		case works:
			background.add(waited)
		}
	}
	lost = max(foreground.mean(), min(background.mean(), WaitingFor(p, InBackground)))
	return lost, contention{foreground.seconds + background.seconds, foreground.threads + background.threads}
}

func findLockContention(r *report.Report, scope *source.Scope) []report.Finding {
	if scope.Narrowed {
		return nil
	}
	f, lost := report.Finding{Kind: findings.LockContention}, map[int]float64{}
	var waited, available float64
	for i, p := range scope.Ranks {
		each, all := contentionOf(p, &r.Ranks[i])
		if findings.IsNotable(each, p) && !findings.LackedCores(p, each) {
			f.Ranks, lost[int(p.Rank)] = append(f.Ranks, int(p.Rank)), each
			waited, available = waited+all.seconds, available+p.Wall.Seconds()*float64(all.threads)
		}
	}
	if f.Ranks == nil {
		return nil
	}
	f.Message = fmt.Sprintf("The threads of %s wait for locks for %s of their time", human.Ranks(f.Ranks), human.Percent(min(waited/available, 1)))
	f.Evidence = []string{fmt.Sprintf("They wait %s in all for locks, critical sections or iterations that another thread holds.", human.Seconds(waited))}
	if top, share := Costliest(r, func(w *report.WaitPath) bool { return w.Contended }); top != nil {
		f.Message += fmt.Sprintf(", %s of that in %s", human.Percent(share), top.Place())
	}
	f.Message += "."
	f.Advice = "Do less while holding the lock, give each thread its own data and combine that afterwards, or use a reduction or an atomic operation."
	f.SavingSeconds = findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return lost[rank.Rank] })
	return []report.Finding{f}
}
