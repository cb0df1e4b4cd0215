package states

import (
	"fmt"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// A rank is starved if other processes have cost it this share of its time, and so much.
const leastStarvedShare, leastStarved = 0.15, 150 * time.Millisecond

// load is what ran on some CPUs: the ranks that may use any of them, and everything else.
type load struct{ job, others, queued time.Duration }

func cpusOf(p *profile.Process) cpuset.Set {
	var set view.CPUSet
	for _, t := range p.Threads {
		if t.Usage != nil && !t.Helper {
			set.Add(t.Usage.AllowedCPUs)
		}
	}
	return set.CPUs
}

func shareAny(a, b cpuset.Set) bool {
	for cpu := range a {
		if b[cpu] {
			return true
		}
	}
	return false
}

// loadOn takes the ranks of a host, with their CPUs. All their time, and their collector's, counts as the job's.
func loadOn(cpus cpuset.Set, node *profile.Node, ranks []*profile.Process, sets []cpuset.Set) (l load) {
	for i, p := range ranks {
		if p.Usage != nil && shareAny(sets[i], cpus) {
			_, queued := queuedOf(p)
			l.job, l.queued = l.job+p.Usage.User+p.Usage.System-p.Usage.Earlier, l.queued+queued
		}
	}
	for cpu, busy := range node.Busy {
		if cpus[cpu] {
			l.others += busy
		}
	}
	l.others = max(l.others-l.job-node.CollectorCPU, 0)
	return l
}

// lostTo returns the part of a thread's wait for a core that goes back to the others. The job's own threads may have caused the rest.
func (l load) lostTo(queued, life time.Duration) time.Duration {
	byQueue, byShare := float64(queued)*float64(l.others)/float64(max(l.queued, 1)), float64(life)*float64(l.others)/float64(max(l.others+l.job, 1))
	return min(time.Duration(max(byQueue, byShare)), queued, l.others)
}

func findStarvation(r *report.Report, scope *source.Scope) []report.Finding {
	f, lost := report.Finding{Kind: findings.Starved}, map[int]float64{}
	var worst float64
	for _, ranks := range stats.GroupBy(scope.View.Whole.Ranks, func(p *profile.Process) string { return p.Node.Host.Name }) {
		var sets []cpuset.Set
		loads := map[string]load{}
		for i, p := range ranks {
			queued, _ := queuedOf(p)
			life := p.Init + p.Wall + p.Finalize
			least := max(time.Duration(leastStarvedShare*float64(life)), leastStarved)
			if queued < least || p.Node.Busy == nil {
				continue
			}
			for _, other := range ranks[len(sets):] {
				sets = append(sets, cpusOf(other))
			}
			l := stats.Cached(loads, sets[i].String(), func() load { return loadOn(sets[i], p.Node, ranks, sets) })
			taken := l.lostTo(queued, life)
			if taken < least {
				continue
			}
			share := min(taken.Seconds()/life.Seconds(), 1)
			f.Ranks, lost[int(p.Rank)] = append(f.Ranks, int(p.Rank)), share
			if share > worst {
				worst = share
				f.Evidence = []string{fmt.Sprintf("A thread of rank %d waits %s for a core. On its CPUs (%s of %s), processes that are no ranks of this job ran for %s.",
					p.Rank, human.Seconds(queued.Seconds()), sets[i], p.Node.Host.Name, human.Seconds(l.others.Seconds()))}
			}
		}
	}
	if f.Ranks == nil {
		return nil
	}
	slices.Sort(f.Ranks)
	f.Message = fmt.Sprintf("Other processes took the cores of %s for up to %s of the run, so all times are longer than they would be.",
		human.Ranks(f.Ranks), human.Percent(worst))
	f.Advice = "Run again on cores that nothing else uses, before you act on the other findings: stop the other work, which may be the program's own child processes, or ask for whole nodes."
	seconds := map[int]float64{}
	for _, p := range scope.Ranks {
		seconds[int(p.Rank)] = lost[int(p.Rank)] * p.Wall.Seconds()
	}
	// A gap does not show what its threads have lost in their barriers.
	inGaps := findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return seconds[rank.Rank] })
	f.SavingSeconds = new(max(*findings.SavingWithOwnCores(r, scope, f.Ranks, seconds), *inGaps))
	return []report.Finding{f}
}
