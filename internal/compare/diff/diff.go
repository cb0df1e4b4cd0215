package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// LeastRuns is how many runs each side needs for their spread to be measured.
const LeastRuns = 3

// Run is the report of one result, with the name that its user gave.
type Run struct {
	Name string
	*analyze.Report
}

// Options adjusts a comparison.
type Options struct {
	// Drift replaces the assumed drift between runs. It is a share, such as 0.05.
	Drift *float64
	// FailAbove asks for a gate, with this limit in percent.
	FailAbove *float64
}

// side is the runs of A or of B. All details come from the one with the median wall time.
type side struct {
	Run
	label string
	runs  []Run
	// unseen is of the first run that has such calls. They may be too brief to show in the others.
	unseen    *report.Unseen
	coreWaits coreWaits
	drift     drift
}

func newSide(label string, runs []Run) *side {
	sorted := slices.SortedStableFunc(slices.Values(runs), func(x, y Run) int {
		return cmp.Compare(orZero(x.Job.WallSeconds), orZero(y.Job.WallSeconds))
	})
	s := &side{Run: sorted[(len(sorted)-1)/2], label: label, runs: runs}
	for _, run := range runs {
		s.unseen = cmp.Or(s.unseen, run.Unseen)
	}
	s.coreWaits = coreWaitsOf(s.Report)
	return s
}

func (s *side) wall() float64 { return orZero(s.Job.WallSeconds) }

// sameCommand reports whether the program was asked to do the same: by its arguments, and by the variables that change performance.
func sameCommand(a, b *side) bool {
	return slices.Equal(a.Job.Command, b.Job.Command) && changedVariables(a, b) == nil
}

// recordedRanks is the number of ranks behind the sums.
func (s *side) recordedRanks() float64 { return float64(max(len(s.Ranks), 1)) }

func (s *side) describe() Side {
	d := Side{
		Result: s.Name, Job: s.Job.Number, Status: s.Job.Status, Ranks: s.Job.Ranks,
		Drift: s.drift.wall, DisturbedSeconds: s.coreWaits.disturbed,
	}
	for _, run := range s.runs {
		d.Runs = append(d.Runs, run.Job.WallSeconds)
		if problem := problemOf(run.Report); problem != "" && d.Problem == "" {
			d.Problem = problem
			if len(s.runs) > 1 {
				d.Problem += " in " + run.Name
			}
		}
	}
	return d
}

// Compare says how the runs of B differ from those of A. Each side has at least one.
func Compare(runsA, runsB []Run, o Options) (*Comparison, error) {
	for _, runs := range [][]Run{runsA, runsB} {
		for _, run := range runs {
			if first := runs[0]; run.Job.Ranks != first.Job.Ranks {
				return nil, fmt.Errorf("%s has %s and %s has %d, so it is no repeat of it; give each side runs of one set-up",
					run.Name, human.Count(run.Job.Ranks, "rank"), first.Name, first.Job.Ranks)
			}
		}
	}
	a, b := newSide("A", runsA), newSide("B", runsB)
	a.drift, b.drift = driftOf(a, o.Drift, sameCommand(a, b)), driftOf(b, o.Drift, sameCommand(a, b))
	c := &Comparison{
		SchemaVersion: schemaVersion, A: a.describe(), B: b.describe(), Region: a.Job.Region,
		WallSeconds:     compareWall(a, b),
		InitSeconds:     pairOf(a.Job.InitSeconds, b.Job.InitSeconds),
		FinalizeSeconds: pairOf(a.Job.FinalizeSeconds, b.Job.FinalizeSeconds),
		Efficiency:      compareEfficiency(a, b),
		Threads:         compareThreads(a, b),
		Setup:           compareSetup(a, b),
	}
	for _, t := range topics() {
		if t.compare != nil {
			t.compare(c, a, b)
		}
	}
	if a.Job.Ranks != b.Job.Ranks && a.wall() > 0 && b.wall() > 0 && c.allEndedWell() {
		speedup := a.wall() / b.wall()
		c.Scaling = &Scaling{speedup, speedup * float64(a.Job.Ranks) / float64(b.Job.Ranks), speedup}
	}
	c.Causes = causesOf(c, a, b)
	c.Significant = c.WallSeconds.Significant || len(c.Causes) > 0
	c.Conclusion = unseenCalls(a, b) + conclude(c) + outsideWall(a, b)
	c.Notes = notesOn(c, a, b, o)
	if o.FailAbove != nil {
		c.Gate = gateOf(c, *o.FailAbove, repeated(a, b))
		if c.Gate.Outcome == Passed {
			c.Gate.Message += gateCaveats(a, b)
		}
	}
	return c, nil
}

// allEndedWell reports whether every run ended well.
func (c *Comparison) allEndedWell() bool { return c.A.Problem == "" && c.B.Problem == "" }

func compareEfficiency(a, b *side) Efficiency {
	parts := func(s *side) [4]*float64 {
		if s.Efficiency == nil || s.unseen != nil {
			return [4]*float64{}
		}
		return [4]*float64{&s.Efficiency.Parallel, &s.Efficiency.LoadBalance, &s.Efficiency.Communication, s.Efficiency.Threads}
	}
	x, y := parts(a), parts(b)
	return Efficiency{pairOf(x[0], y[0]), pairOf(x[1], y[1]), pairOf(x[2], y[2]), pairOf(x[3], y[3])}
}

func pairOf(a, b *float64) Pair {
	p := Pair{A: a, B: b}
	if a != nil && b != nil && *a > 0 {
		p.Ratio = new(*b / *a)
	}
	return p
}

func (p Pair) measured() bool { return p.A != nil && p.B != nil }

func (p Pair) delta() float64 { return orZero(p.B) - orZero(p.A) }

// Larger returns the larger side, and counts a missing one as 0.
func (p Pair) Larger() float64 { return max(orZero(p.A), orZero(p.B)) }

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// hasNote reports whether a report has a note of one of the kinds.
func hasNote(r *analyze.Report, kinds ...string) bool {
	return slices.ContainsFunc(r.Notes, func(n report.Note) bool { return slices.Contains(kinds, n.Kind) })
}

// join matches the items of two lists by key, in order of appearance. An item that a list lacks is nil.
func join[T any, K comparable](a, b []T, key func(*T) K) [][2]*T {
	var rows [][2]*T
	index := map[K]int{}
	for which, list := range [][]T{a, b} {
		for i := range list {
			k := key(&list[i])
			if _, ok := index[k]; !ok {
				index[k] = len(rows)
				rows = append(rows, [2]*T{})
			}
			rows[index[k]][which] = &list[i]
		}
	}
	return rows
}
