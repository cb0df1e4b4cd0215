package findings

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Sharing cores is reported once ranks spend this share of their time waiting for one.
const leastQueuedShare = 0.1

// findOversubscription looks for hosts whose ranks, or their OpenMP threads, outnumber the CPUs that they may use, and suffer from it.
func findOversubscription(r *report.Report, scope *source.Scope) []report.Finding {
	type host struct {
		ranks   []int
		threads int
		view.CPUSet
		wall, queued float64
	}
	hosts, lostBy := map[string]*host{}, map[int]float64{}
	for index, rank := range r.Ranks {
		if rank.Place == nil {
			continue
		}
		h, queued := stats.At(hosts, rank.Host), 0.0
		for i := range rank.Threads {
			if t := &rank.Threads[i]; t.Main || t.MPICalls > 0 {
				h.Add(t.AllowedCPUs)
				if t.QueuedSeconds != nil {
					queued = max(queued, *t.QueuedSeconds)
				}
			}
		}
		// The kernel's figure includes MPI_Init. Waiting for a core while waiting for a rank costs nothing.
		lost := *rank.WallSeconds
		if rank.Waiting != nil {
			lost = scope.Waiting.SecondsWithoutCore(scope.Ranks[index]) + rank.Waiting.TransferSeconds
		}
		h.ranks = append(h.ranks, rank.Rank)
		h.threads++
		if o := rank.OpenMP; o != nil && o.ParallelSeconds >= leastQueuedShare**rank.WallSeconds {
			h.threads += o.Threads - 1
			lost = *rank.WallSeconds // a thread also loses its core while it waits for its team
			for i := range rank.Threads {
				h.Add(rank.Threads[i].AllowedCPUs)
			}
		}
		h.wall += *rank.WallSeconds
		lostBy[rank.Rank] = min(queued, lost)
		h.queued += lostBy[rank.Rank]
	}
	f, queued := report.Finding{Kind: "oversubscribed"}, 0.0
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		h := hosts[name]
		// Threads that could use more of the host's CPUs are pinned, which is another finding.
		byThreads := h.threads > len(h.CPUs) && slices.ContainsFunc(r.Hosts, func(host report.Host) bool { return host.Name == name && host.LogicalCPUs <= len(h.CPUs) })
		if len(h.CPUs) == 0 || len(h.ranks) <= len(h.CPUs) && !byThreads || h.queued < leastQueuedShare*h.wall {
			continue
		}
		f.Ranks = append(f.Ranks, h.ranks...)
		queued += h.queued
		if f.Message == "" {
			count, what := len(h.ranks), "ranks"
			if count <= len(h.CPUs) {
				count, what = h.threads, "threads"
			}
			f.Advice = fmt.Sprintf("Start no more %s on a host than it has cores, or ask for more cores.", what)
			f.Message = fmt.Sprintf("There are more %s than cores: %d share %s on %s, so all times are longer than they would be.",
				what, count, human.Count(len(h.CPUs), "CPU"), name)
		}
	}
	if f.Ranks == nil {
		return nil
	}
	slices.Sort(f.Ranks)
	f.Evidence = []string{fmt.Sprintf("%s lose about %s in all waiting for a core.", Capitalise(human.Ranks(f.Ranks)), human.Seconds(queued))}
	f.SavingSeconds = SavingWithOwnCores(r, scope, f.Ranks, lostBy)
	return []report.Finding{f}
}

// SavingWithOwnCores takes the seconds that each rank lost. Those that its gaps do not show were lost in MPI.
func SavingWithOwnCores(r *report.Report, scope *source.Scope, ranks []int, lostBy map[int]float64) *float64 {
	if scope.Replay == nil {
		return SavingOfWork(r, scope, func(rank *report.Rank) float64 {
			if _, shares := slices.BinarySearch(ranks, rank.Rank); shares {
				return lostBy[rank.Rank]
			}
			return 0
		})
	}
	lostInMPI := map[int32]time.Duration{}
	for i := range scope.Graph.Lines {
		p := scope.Graph.Lines[i].Process
		if _, shares := slices.BinarySearch(ranks, int(p.Rank)); shares {
			lostInMPI[int32(i)] = durationOf(lostBy[int(p.Rank)] - scope.Waiting.SecondsWithoutCore(p))
		}
	}
	return Saving(r, scope, scope.Replay.WithOwnCores(lostInMPI))
}
