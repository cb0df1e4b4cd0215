package diff

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// problemOf says why a result's wall time is not that of a whole, successful run, if it is not.
func problemOf(r *analyze.Report) string {
	j := &r.Job
	switch {
	case j.Status != report.Completed:
		return fmt.Sprintf("did not complete (%s)", j.Status)
	case j.Signal != "":
		return "was ended by " + j.Signal
	case orZero(j.ExitCode) != 0:
		return fmt.Sprint("exited with status ", *j.ExitCode)
	case len(j.MissingRanks) > 0:
		return "has no record of " + human.Ranks(j.MissingRanks)
	case hasNote(r, "damaged-file"):
		return "has a damaged file"
	case hasNote(r, "wrong-launcher"):
		return "was started by another MPI's launcher"
	case orZero(j.WallSeconds) <= 0:
		return "has no wall time"
	}
	for _, other := range r.OtherJobs {
		if other.Status != report.Completed {
			return fmt.Sprintf("did not complete its job %d (%s)", other.Number, other.Status)
		}
	}
	return ""
}

// problems names the sides that are broken.
func (c *Comparison) problems() string {
	switch {
	case c.A.Problem == "":
		return "B " + c.B.Problem
	case c.B.Problem == "":
		return "A " + c.A.Problem
	}
	return fmt.Sprintf("A %s and B %s", c.A.Problem, c.B.Problem)
}

// gateOf goes by the measured times alone. If it asked for significance, a noisy machine would let any regression through.
func gateOf(c *Comparison, limit float64, repeats bool) *Gate {
	if !c.allEndedWell() {
		return &Gate{limit, Broken, c.problems() + ", so the gate fails; compare two runs that ended well."}
	}
	const rounding = 1e-9
	percent := 100 * (*c.WallSeconds.Ratio - 1)
	change := fmt.Sprintf("From A to B the wall time changes by %+.1f%%", percent)
	if percent <= limit+rounding {
		return &Gate{limit, Passed, fmt.Sprintf("%s, within the limit of %g%%.", change, limit)}
	}
	message := fmt.Sprintf("%s, above the limit of %g%%.", change, limit)
	switch {
	case c.WallSeconds.Significant:
	case repeats:
		message += " The repeats vary enough for noise to do that."
	default:
		message += " Noise could do that; to tell, add repeats with --a and --b."
	}
	return &Gate{limit, TooSlow, message}
}

// gateCaveats says what a gate that has passed could not see.
func gateCaveats(a, b *side) (text string) {
	if b.Job.ExitCode == nil {
		text += " B's exit status was not seen, since `gprof-mpi run` was not around its launcher; check that yourself."
	}
	if len(a.OtherJobs)+len(b.OtherJobs) > 0 {
		text += " Only one job of each result is compared; gate the others with --job."
	}
	return text + outsideWall(a, b)
}
