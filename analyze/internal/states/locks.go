package states

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// contentionOf returns for how long the mean of a rank's working threads waited for locks that others held.
// A thread in the background counts only as far as the rank has waited for it. One that hardly works belongs to an idle pool.
func contentionOf(p *profile.Process, rank *report.Rank) (each float64, threads int) {
	const leastWorkShare = 0.02
	total, awaited := 0.0, WaitingFor(p, InBackground)
	for i := range p.Threads {
		t, spent := &p.Threads[i], rank.Threads[i].Time
		if spent == nil {
			continue
		}
		waited, role := t.Life.Contention().Seconds(), RoleOf(t)
		works := spent.User+spent.System+spent.IO >= leastWorkShare*p.Wall.Seconds()
		switch {
		case role != InBackground && (works || waited > 0):
			total, threads = total+waited, threads+1
		case works:
			total, threads = total+min(waited, awaited), threads+1
		}
	}
	return total / float64(max(threads, 1)), threads
}

func findLockContention(r *report.Report, scope *source.Scope) []report.Finding {
	if scope.Narrowed {
		return nil
	}
	f, lost := report.Finding{Kind: findings.LockContention}, map[int]float64{}
	var waited, available float64
	for i, p := range scope.Ranks {
		each, threads := contentionOf(p, &r.Ranks[i])
		if findings.IsNotable(each, p) && !findings.LackedCores(p, each) {
			f.Ranks, lost[int(p.Rank)] = append(f.Ranks, int(p.Rank)), each
			waited, available = waited+each*float64(threads), available+p.Wall.Seconds()*float64(threads)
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
