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

// findOversubscription looks for hosts whose ranks outnumber the CPUs that they may use, and suffer from it.
func findOversubscription(r *report.Report, scope *source.Scope) []report.Finding {
	type host struct {
		ranks []int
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
		h.wall += *rank.WallSeconds
		lostBy[rank.Rank] = min(queued, lost)
		h.queued += lostBy[rank.Rank]
	}
	f, queued := report.Finding{Kind: "oversubscribed"}, 0.0
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		h := hosts[name]
		if len(h.CPUs) == 0 || len(h.ranks) <= len(h.CPUs) || h.queued < leastQueuedShare*h.wall {
			continue
		}
		f.Ranks = append(f.Ranks, h.ranks...)
		queued += h.queued
		if f.Message == "" {
			f.Message = fmt.Sprintf("There are more ranks than cores: %d share %s on %s, so all times are longer than they would be.",
				len(h.ranks), human.Count(len(h.CPUs), "CPU"), name)
		}
	}
	if f.Ranks == nil {
		return nil
	}
	slices.Sort(f.Ranks)
	f.Evidence = []string{fmt.Sprintf("%s lose about %s in all waiting for a core.", Capitalise(human.Ranks(f.Ranks)), human.Seconds(queued))}
	f.Advice, f.SavingSeconds = "Start no more ranks on a host than it has cores, or ask for more cores.", savingWithOwnCores(r, scope, f.Ranks, lostBy)
	return []report.Finding{f}
}

// savingWithOwnCores takes the seconds that each rank lost. Those that its gaps do not show were lost in MPI.
func savingWithOwnCores(r *report.Report, scope *source.Scope, ranks []int, lostBy map[int]float64) *float64 {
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
