package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// A rank polls heavily if that takes this share of its time, with so many polls in all and for each other call.
const pollingShare, fewestPolls, pollsForEachCall = 0.1, 1000, 5

func findHeavyPolling(r *report.Report, scope *source.Scope) []report.Finding {
	var ranks []int
	var polls, others uint64
	var seconds, wall, waited float64
	for _, rank := range r.Ranks {
		var n, rest uint64
		var inside, waiting float64
		for _, f := range rank.Functions {
			if calls.TraitsOf(f.Name).Has(calls.Polls) {
				n += f.Calls
				inside += f.Seconds
				waiting += *cmp.Or(f.WaitingSeconds, new(0.0))
			} else {
				rest += f.Calls
			}
		}
		if rank.Waiting != nil && n >= fewestPolls && n >= pollsForEachCall*rest && inside >= pollingShare**rank.WallSeconds {
			ranks = append(ranks, rank.Rank)
			polls += n
			others += rest
			seconds += inside
			wall += *rank.WallSeconds
			waited += waiting
		}
	}
	if ranks == nil {
		return nil
	}
	evidence := []string{fmt.Sprintf("There are %s to %s.", human.Count(polls, "poll"), human.Count(others, "other MPI call"))}
	if i := slices.IndexFunc(r.MPI.CallPaths, func(s report.CallPath) bool { return calls.TraitsOf(s.Name).Has(calls.Polls) }); i >= 0 {
		s := &r.MPI.CallPaths[i]
		took := human.Seconds(s.Seconds)
		if s.UntimedCalls > 0 {
			took = "an estimated " + took
		}
		evidence = append(evidence, fmt.Sprintf("%s takes %s.", s.Where(s.Name), took))
	}
	if waited > seconds/2 {
		evidence = append(evidence, "Most are in loops that only wait, so polling less frees the core but saves little time.")
	}
	// The polls of a loop that waits take no time that the wait would not.
	saving := savingOfTransfer(r, scope, func(c *graph.Call, rank int, function string) float64 {
		if _, polls := slices.BinarySearch(ranks, rank); polls && !c.Has(graph.Loop) && calls.TraitsOf(function).Has(calls.Polls) {
			return 1
		}
		return 0
	})
	return []report.Finding{{
		Kind: "heavy-polling", Ranks: ranks, Evidence: evidence, SavingSeconds: saving,
		Message: fmt.Sprintf("Polling takes %s of the time on %s.", human.Percent(min(seconds/wall, 1)), human.Ranks(ranks)),
		Advice:  "Do more work between polls. Where there is none to do, block in MPI_Wait, MPI_Waitany or MPI_Probe.",
	}}
}
