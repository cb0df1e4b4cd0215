package diff

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

// problemOf says why a result's wall time is not that of a whole, successful run, if it is not.
func problemOf(r *analyze.Report) string {
	j := &r.Job
	noted := func(kind string) bool {
		return slices.ContainsFunc(r.Notes, func(n analyze.Note) bool { return n.Kind == kind })
	}
	switch {
	case j.Status != analyze.Completed:
		return fmt.Sprintf("did not complete (%s)", j.Status)
	case j.Signal != "":
		return "was ended by " + j.Signal
	case orZero(j.ExitCode) != 0:
		return fmt.Sprint("exited with status ", *j.ExitCode)
	case len(j.MissingRanks) > 0:
		return "has no record of " + words.Ranks(j.MissingRanks)
	case noted("damaged-file"):
		return "has a damaged file"
	case noted("wrong-launcher"):
		return "was started by another MPI's launcher"
	case orZero(j.WallSeconds) <= 0:
		return "has no wall time"
	}
	for _, other := range r.OtherJobs {
		if other.Status != analyze.Completed {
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
func gateOf(c *Comparison, limit float64) *Gate {
	if !c.whole() {
		return &Gate{limit, Broken, c.problems() + ", so the gate fails; compare two runs that ended well."}
	}
	const rounding = 1e-9
	percent := 100 * (*c.WallSeconds.Ratio - 1)
	if percent <= limit+rounding {
		return &Gate{limit, Passed, fmt.Sprintf("B's wall time is %+.1f%% on A's, within the limit of %g%%.", percent, limit)}
	}
	message := fmt.Sprintf("B's wall time is %+.1f%% on A's, above the limit of %g%%.", percent, limit)
	if !c.WallSeconds.Significant {
		message += " Noise could do that; to tell, add repeats with --a and --b."
	}
	return &Gate{limit, TooSlow, message}
}
