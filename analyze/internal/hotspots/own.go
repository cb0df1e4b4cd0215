package hotspots

import (
	"cmp"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// ownSum adds up the samples whose own frame is in one function.
type ownSum struct {
	seconds float64
	lines   map[lineKey]float64
	through map[string]float64
}

// origin is a line of the user's that has led into a library.
type origin struct {
	function, through string
	lineKey
}

func (t *functionSum) ownSum() *ownSum {
	if t.own == nil {
		t.own = &ownSum{lines: map[lineKey]float64{}, through: map[string]float64{}}
	}
	return t.own
}

// addOwn credits the time of a stack to the user's own frame, and tells its innermost function of that frame.
func (sums *sampleSums) addOwn(n *nodeSampleSums, stack int, leaf *functionSum, seconds float64) {
	f := n.Own.Of(stack)
	if f.Standing == frames.Runtime {
		return
	}
	key := frames.Function{Name: f.Function, Module: frames.ModuleOf(n.Node, f.Location)}
	t := sums.at(key)
	own := t.ownSum()
	own.seconds += seconds
	if f.Line > 0 {
		own.lines[lineKey{f.File, f.Line}] += seconds
	}
	if t != leaf {
		through := n.Own.Through(f)
		own.through[through] += seconds
		leaf.origins[origin{f.Function, through, lineKey{f.File, f.Line}}] += seconds
	}
}

func (t *functionSum) mergeOwn(from *functionSum) {
	stats.AddAll(t.origins, from.origins)
	if from.own != nil {
		t.ownSum().seconds += from.own.seconds
		stats.AddAll(t.own.lines, from.own.lines)
		stats.AddAll(t.own.through, from.own.through)
	}
}

func (t *functionSum) describeOwn(h *report.Hotspot) {
	if t.own != nil && len(t.own.through) > 0 {
		h.Own = &report.OwnTime{Seconds: t.own.seconds, Lines: topLines(t.own.lines), Through: stats.TopShares(t.own.through, mostCallers)}
	}
	inOrder := func(a, b origin) int {
		return cmp.Or(cmp.Compare(a.function, b.function), byPlace(a.lineKey, b.lineKey), cmp.Compare(a.through, b.through))
	}
	for _, o := range stats.TopKeys(t.origins, mostCallers, inOrder) {
		from := report.Reach{Origin: report.Origin{Caller: &o.function, Through: o.through}, Seconds: t.origins[o]}
		if o.line > 0 {
			from.File, from.Line = &o.file, &o.line
		}
		h.ReachedFrom = append(h.ReachedFrom, from)
	}
}
