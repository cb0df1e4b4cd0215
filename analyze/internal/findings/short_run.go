package findings

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// ShortestToJudge is the seconds below which start-up noise outweighs any imbalance.
const ShortestToJudge = 0.2

// findShortRun gives way to a culprit, whose delay is well above that noise.
func findShortRun(r *report.Report) []report.Finding {
	wall := *r.Job.WallSeconds
	if wall >= ShortestToJudge || len(r.Culprits) > 0 {
		return nil
	}
	what, advice := "The run", "Profile a larger problem or more steps, so that the job runs for a few seconds."
	if r.Job.Region != "" {
		what, advice = "The region", "Choose a region that takes longer, or profile more steps."
	}
	return []report.Finding{{
		Kind: "short-run", Ranks: []int{}, Advice: advice,
		Message:  fmt.Sprintf("%s is too short to judge: it took %s.", what, human.Seconds(wall)),
		Evidence: []string{fmt.Sprintf("Below %s, connecting the ranks and warming the caches outweigh the rest.", human.Seconds(ShortestToJudge))},
	}}
}
