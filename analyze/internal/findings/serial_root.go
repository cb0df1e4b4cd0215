package findings

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const serialRoot = "serial-root"

// findSerialRoot looks for a culprit that is late as the root of a broadcast or scatter,
// in work that the others do not have.
func findSerialRoot(r *report.Report, scope *source.Scope) (list []report.Finding) {
	for _, c := range r.Culprits {
		shared := c.Function != nil && *c.MedianFunctionSeconds > *c.FunctionSeconds/10
		handsOut := slices.ContainsFunc(RankIn(r, c.Rank).Functions, func(f report.Function) bool {
			return f.Name == c.LateFor.Name && f.BytesSent != nil && *f.BytesSent > 0
		})
		if !calls.TraitsOf(c.LateFor.Name).Has(calls.OneToAll) || !handsOut || shared || c.Moving || c.StillAwaited || c.LateFor.Seconds < c.WaitingCausedSeconds/2 {
			continue
		}
		serial := min(c.LateFor.Seconds/float64(max(len(r.Ranks)-1, 1)), *r.Job.WallSeconds)
		var in string
		if c.Function != nil {
			in = " in " + *c.Function
		}
		list = append(list, report.Finding{
			Kind: serialRoot, Ranks: []int{c.Rank},
			Message: fmt.Sprintf("For %s of the run only the root, rank %d, works%s, while the others wait for its %s.",
				human.Percent(serial / *r.Job.WallSeconds), c.Rank, in, c.LateFor),
			Evidence: []string{fmt.Sprintf("The serial part takes %s of %s, and more ranks will not shorten it. It is the same time that makes the rank late.",
				formatSeconds(serial, c.Estimated), human.Seconds(*r.Job.WallSeconds))},
			Advice: "Let all ranks share that work, or give them other work meanwhile with a non-blocking collective.",
		})
		if len(list) <= mostReplayed {
			list[len(list)-1].SavingSeconds = savingOfExcess(r, scope, []int{c.Rank}, 1-1/float64(len(r.Ranks))) // the root keeps its share
		}
	}
	return list
}
