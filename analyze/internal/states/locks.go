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
// A thread that hardly does anything else belongs to an idle pool, unless other ranks can be waiting for it.
func contentionOf(p *profile.Process, rank *report.Rank) (each float64, threads int) {
	const leastWorkShare = 0.02
	var total float64
	for i, t := range p.Threads {
		spent := rank.Threads[i].Time
		if spent == nil {
			continue
		}
		waited := (t.Life.In(profile.Mutex) + t.Life.In(profile.Critical)).Seconds()
		if spent.User+spent.System+spent.IO >= leastWorkShare*p.Wall.Seconds() || t.MPICalls > 0 && waited > 0 {
			total += waited
			threads++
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
	f.Evidence = []string{fmt.Sprintf("They wait %s in all for mutexes and critical or ordered sections that another thread holds.", human.Seconds(waited))}
	if top, share := Costliest(r, func(w *report.WaitPath) bool { return w.Contended }); top != nil {
		f.Message += fmt.Sprintf(", %s of that in %s", human.Percent(share), top.Place())
	}
	f.Message += "."
	f.Advice = "Do less while holding the lock, give each thread its own data and combine that afterwards, or use a reduction or an atomic operation."
	f.SavingSeconds = findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return lost[rank.Rank] })
	return []report.Finding{f}
}
