package diff

import (
	"math"

	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	// falseAlarms is the chance that random error alone makes any row of one table stand out.
	falseAlarms = 0.01

	// A run cannot see that its host was slow throughout, so these floors are assumed. They suit a shared
	// virtual machine, where messages vary most, because the host moves its CPUs nearer and further apart.
	computeDrift  = 0.35
	transferDrift = 1.0
	// Such a move alone can more than double a message's time, so where the command is the same it takes more.
	sameCommandDrift = 2.0
	// Beyond driftSeconds drift averages out, but never to less than lastingDrift of itself.
	driftSeconds = 10
	lastingDrift = 0.3

	// oneOffDelay is a delay that any run may suffer once, in seconds.
	oneOffDelay = 0.02
	// A difference matters if it amounts to this share of the wall time.
	materialShare = 0.05
	// Exact counts may differ by this share, as they do where work goes to whichever rank is free.
	countSlack = 0.1
	// Repeats that happen to agree closely still allow this share.
	leastSpread = 0.01
)

// drift holds the shares by which a side's times may differ from an identical run's.
type drift struct{ compute, transfer, wall float64 }

func driftOf(s *side, given *float64, sameCommand bool) drift {
	if given != nil {
		return drift{*given, *given, *given}
	}
	scale := max(math.Sqrt(driftSeconds/max(s.wall(), driftSeconds)), lastingDrift)
	// Waiting for a late rank drifts as that rank's computing does. Waiting for a shared core varies as much as messages do.
	transferShare := min(s.coreWaits.worstContention.share, 1) // its queueing may be from before init
	transfer := transferDrift
	if sameCommand {
		transfer = sameCommandDrift
	}
	if s.Efficiency != nil {
		transferShare = max(transferShare, 1-s.Efficiency.Communication)
	}
	return drift{scale * computeDrift, scale * transfer, scale * (computeDrift + transferShare*(transfer-computeDrift))}
}

// measurement is one run's figure, with what is known of its error.
type measurement struct {
	value float64
	// stdErr is its standard error, and excess the most that disturbances can have added to it.
	stdErr, excess float64
}

// allowedStandardErrors returns the standard errors by which any of so many figures may differ (Bonferroni's correction).
func allowedStandardErrors(figures int) float64 {
	return math.Sqrt2 * math.Erfinv(1-falseAlarms/float64(max(figures, 1)))
}

// testDifference compares two measurements. Disturbances only add time, so only those of the larger can explain a gap.
func testDifference(a, b measurement, drift, standardErrors float64) Change {
	excess := max(a.excess, b.excess)
	if a.value > b.value {
		excess = a.excess
	} else if b.value > a.value {
		excess = b.excess
	}
	noise := excess + math.Hypot(drift*min(a.value, b.value), standardErrors*math.Hypot(a.stdErr, b.stdErr))
	return changeAgainstNoise(a.value, b.value, noise)
}

func changeAgainstNoise(a, b, noise float64) Change {
	return Change{Pair: pairOf(&a, &b), Noise: &noise, Significant: math.Abs(b-a) > noise}
}

// onlyIf makes a significant change suggestive if it does not matter.
func (c Change) onlyIf(matters bool) Change {
	c.Significant, c.Suggestive = c.Significant && matters, c.Significant && !matters
	return c
}

// matters reports whether so many seconds on one rank are a noticeable part of the runs.
func matters(seconds float64, a, b *side) bool {
	return math.Abs(seconds) > max(materialShare*max(a.wall(), b.wall()), oneOffDelay)
}

func repeated(a, b *side) bool { return min(len(a.runs), len(b.runs)) >= LeastRuns }

func compareWall(a, b *side) Change {
	if p := pairOf(a.Job.WallSeconds, b.Job.WallSeconds); !p.measured() {
		return Change{Pair: p}
	}
	if repeated(a, b) {
		return changeAgainstNoise(a.wall(), b.wall(), max(spreadOf(a.runs, b.runs), leastSpread*min(a.wall(), b.wall())))
	}
	measure := func(s *side) measurement {
		return measurement{s.wall(), timelineError(s.Ranks), orZero(s.coreWaits.disturbed) + oneOffDelay}
	}
	return testDifference(measure(a), measure(b), max(a.drift.wall, b.drift.wall), allowedStandardErrors(1))
}

// timelineError estimates the standard error of a rank's time from how its MPI time varies from bin to bin.
// Differences of neighbours are used, so that a program's phases do not count as noise.
func timelineError(ranks []report.Rank) float64 {
	var variance, timelines float64
	for i := range ranks {
		if t := ranks[i].Timeline; t != nil && len(t.MPISeconds) > 2 {
			bins := t.MPISeconds[:len(t.MPISeconds)-1] // the last is not full
			for j := 1; j < len(bins); j++ {
				step := bins[j] - bins[j-1]
				variance += step * step / 2
			}
			timelines++
		}
	}
	return math.Sqrt(variance / max(timelines, 1))
}

// spreadOf returns the 99% bound of Welch's test on the difference of two sides' median wall times.
func spreadOf(a, b []Run) float64 {
	// The standard error of a median is up to this many times that of a mean.
	const medianError = 1.25
	x, y := varianceOfMean(a), varianceOfMean(b)
	if x+y == 0 {
		return 0
	}
	freedom := (x + y) * (x + y) / (x*x/float64(len(a)-1) + y*y/float64(len(b)-1))
	// Student's t, two-sided, from 2 degrees of freedom. Rounding them down errs towards noise.
	t := []float64{9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17, 3.11, 3.05, 3.01, 2.98, 2.95}
	return t[min(max(int(freedom+1e-6)-2, 0), len(t)-1)] * medianError * math.Sqrt(x+y)
}

func varianceOfMean(runs []Run) float64 {
	var mean, squares float64
	n := float64(len(runs))
	for _, run := range runs {
		mean += orZero(run.Job.WallSeconds) / n
	}
	for _, run := range runs {
		d := orZero(run.Job.WallSeconds) - mean
		squares += d * d
	}
	return squares / (n - 1) / n
}
