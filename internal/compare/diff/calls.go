package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// callGroup is one side's calls of a function, or of one of its size classes.
type callGroup struct {
	report.Totals
	messages uint64
	sizes    []report.Size // of a function
}

// noCalls is a group that a run never called. Its zeros are measured.
var noCalls = callGroup{Totals: report.Totals{BytesSent: new(uint64)}}

func (g callGroup) count() float64 { return float64(max(g.Calls, g.messages)) }

func (g callGroup) bytes() *float64 {
	if g.BytesSent == nil && g.BytesReceived == nil {
		return nil
	}
	return new(float64(orZero(g.BytesSent)) + float64(orZero(g.BytesReceived)))
}

func (g callGroup) perCall() *float64 {
	if g.Calls == 0 {
		return nil
	}
	return new(g.Seconds / float64(g.Calls))
}

// measurement gives the time of a call, for a group that has some.
func (g callGroup) measurement(s *side) measurement {
	n, mean := float64(g.Calls), *g.perCall()
	fastest, slowest := min(orZero(g.MinSeconds), mean), g.Seconds
	if g.MaxSeconds != nil {
		slowest = max(*g.MaxSeconds, mean)
	}
	// Only the extremes are recorded, and they bound the variance (Bhatia and Davis).
	variance := (slowest - mean) * (mean - fastest)
	// Every rank may have waited through every disturbance in these calls, but no call is faster than the fastest.
	excess := min(orZero(s.coreWaits.disturbed)*s.recordedRanks()/n, mean-fastest)
	return measurement{mean, math.Sqrt(variance / n), excess}
}

// callTester holds what the tests of all groups share.
type callTester struct {
	a, b           *side
	standardErrors float64
}

// compare tests the counts only if they are work: those of polls and clocks depend on timing.
func (t callTester) compare(x, y callGroup, work bool) Calls {
	c := Calls{
		Count:          Change{Pair: pairOf(new(x.count()), new(y.count()))},
		Bytes:          Change{Pair: pairOf(x.bytes(), y.bytes())},
		Seconds:        pairOf(&x.Seconds, &y.Seconds),
		SecondsPerCall: Change{Pair: pairOf(x.perCall(), y.perCall())},
		FastestSeconds: pairOf(x.MinSeconds, y.MinSeconds),
	}
	if work {
		c.Count, c.Bytes = compareExact(c.Count.Pair), compareExact(c.Bytes.Pair)
	}
	if c.SecondsPerCall.measured() {
		change := testDifference(x.measurement(t.a), y.measurement(t.b), max(t.a.drift.transfer, t.b.drift.transfer), t.standardErrors)
		// Only the part beyond the noise is sure to be real.
		beyondNoise := (math.Abs(change.delta()) - *change.Noise) * min(float64(x.Calls)/t.a.recordedRanks(), float64(y.Calls)/t.b.recordedRanks())
		c.SecondsPerCall = change.onlyIf(matters(beyondNoise, t.a, t.b))
	}
	return c
}

func compareExact(p Pair) Change {
	if !p.measured() {
		return Change{Pair: p}
	}
	return changeAgainstNoise(*p.A, *p.B, countSlack*min(*p.A, *p.B))
}

// isWork reports whether a function's calls are set by the program's input, and not by its timing.
func isWork(f *report.Function) bool {
	return f != nil && (f.Sizes != nil || f.Kind == "collective" || orZero(f.BytesSent)+orZero(f.BytesReceived) > 0)
}

func functionGroup(f *report.Function) callGroup {
	if f == nil {
		return noCalls
	}
	return callGroup{Totals: f.Totals, sizes: f.Sizes}
}

func sizeGroup(s *report.Size) callGroup {
	if s == nil {
		return noCalls
	}
	return callGroup{Totals: s.Totals, messages: max(s.MessagesSent, s.MessagesReceived)}
}

func compareFunctions(c *Comparison, a, b *side) {
	if a.unseen != nil || b.unseen != nil { // the missing calls would pass for a change
		c.Functions = []Function{}
		return
	}
	pairs := join(a.MPI.Functions, b.MPI.Functions, func(f *report.Function) string { return f.Name })
	classes := make([][][2]*report.Size, len(pairs))
	figures := len(pairs)
	// Where one run has no sizes for a function that it called, they are unknown and not absent.
	for i, pair := range pairs {
		if x, y := functionGroup(pair[0]), functionGroup(pair[1]); x.bytes() != nil && y.bytes() != nil {
			classes[i] = join(x.sizes, y.sizes, func(s *report.Size) uint64 { return s.MinBytes })
			figures += len(classes[i])
		}
	}
	tester := callTester{a, b, allowedStandardErrors(figures)}
	list := make([]Function, len(pairs))
	for i, pair := range pairs {
		x, y := functionGroup(pair[0]), functionGroup(pair[1])
		f := Function{cmp.Or(pair[0], pair[1]).Name, tester.compare(x, y, isWork(pair[0]) || isWork(pair[1])), []Size{}}
		for _, class := range classes[i] {
			s := cmp.Or(class[0], class[1])
			f.Sizes = append(f.Sizes, Size{s.MinBytes, s.MaxBytes, tester.compare(sizeGroup(class[0]), sizeGroup(class[1]), true)})
		}
		slices.SortFunc(f.Sizes, func(x, y Size) int { return cmp.Compare(x.MinBytes, y.MinBytes) })
		list[i] = f
	}
	slices.SortFunc(list, func(x, y Function) int {
		return cmp.Or(cmp.Compare(y.Seconds.Larger(), x.Seconds.Larger()), cmp.Compare(x.Name, y.Name))
	})
	dropMinorCounts(list, a, b)
	c.Functions = list
}

// dropMinorCounts keeps a changed count significant only if it is a good part of all the work, or of the time.
func dropMinorCounts(list []Function, a, b *side) {
	var count, bytes float64
	for _, f := range list {
		if f.Count.Noise != nil {
			count += f.Count.Larger()
			bytes += f.Bytes.Larger()
		}
	}
	weigh := func(c *Calls) {
		slow := matters(max(*c.Seconds.A/a.recordedRanks(), *c.Seconds.B/b.recordedRanks()), a, b)
		c.Count = c.Count.onlyIf(slow || math.Abs(c.Count.delta()) > materialShare*count)
		c.Bytes = c.Bytes.onlyIf(slow || math.Abs(c.Bytes.delta()) > materialShare*bytes)
	}
	for i := range list {
		f := &list[i]
		weigh(&f.Calls)
		for j := range f.Sizes {
			weigh(&f.Sizes[j].Calls)
		}
	}
}
