package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// byName merges functions of one name, because a module's path changes from build to build.
func byName(list []report.Hotspot) []report.Hotspot {
	var merged []report.Hotspot
	index := map[string]int{}
	for _, h := range list {
		if i, ok := index[h.Function]; ok {
			merged[i].SelfSeconds += h.SelfSeconds
			merged[i].Samples += h.Samples
		} else if h.SelfSeconds > 0 {
			index[h.Function] = len(merged)
			merged = append(merged, h)
		}
	}
	return merged
}

// sampled reports whether a function that has no samples can be said to have taken no time.
func (s *side) sampled() bool {
	return s.Sampling != nil && !hasNote(s.Report, "sampling-stopped", "unsampled-time")
}

// figures returns a hotspot's self time, samples and rate. They are nil where they are unknown.
func figures(h *report.Hotspot, s *side) (seconds, samples, gflops *float64) {
	switch {
	case h != nil:
		return &h.SelfSeconds, new(float64(h.Samples)), orZero(h.Kernel).GFlops
	case s.sampled():
		return new(0.0), new(0.0), nil
	}
	return nil, nil, nil
}

func sampledMeasurement(h report.Hotspot, s *side, sameCommand bool) measurement {
	r := measurement{value: h.SelfSeconds}
	if n := float64(h.Samples); n > 0 {
		// Binomial, and one sample more or less at the ends.
		r.stdErr = h.SelfSeconds / n * math.Sqrt(1+n*(1-n/max(float64(s.Sampling.Samples), n)))
	}
	// A function that spins takes up the time that other ranks lose. With one command, suspect that first.
	if sameCommand {
		r.excess = orZero(s.coreWaits.disturbed)
	}
	return r
}

func compareHotspots(c *Comparison, a, b *side) {
	if a.Sampling == nil && b.Sampling == nil {
		return
	}
	a.takeNamesOf(b)
	pairs := join(byName(a.Hotspots), byName(b.Hotspots), func(h *report.Hotspot) string { return h.Function })
	list := make([]Hotspot, len(pairs))
	same := sameCommand(a, b)
	for i, pair := range pairs {
		secondsA, samplesA, gflopsA := figures(pair[0], a)
		secondsB, samplesB, gflopsB := figures(pair[1], b)
		x, y := orZero(pair[0]), orZero(pair[1])
		h := Hotspot{
			cmp.Or(x.Function, y.Function), Change{Pair: pairOf(secondsA, secondsB)},
			pairOf(samplesA, samplesB), pairOf(gflopsA, gflopsB), compareKernels(x.Kernel, y.Kernel),
		}
		if a.sampled() && b.sampled() {
			change := testDifference(sampledMeasurement(x, a, same), sampledMeasurement(y, b, same),
				max(a.drift.compute, b.drift.compute), allowedStandardErrors(len(pairs)))
			h.SelfSeconds = change.onlyIf(matters(onOneRank(x, y, a, b), a, b))
		}
		list[i] = h
	}
	slices.SortFunc(list, func(x, y Hotspot) int {
		return cmp.Or(cmp.Compare(y.SelfSeconds.Larger(), x.SelfSeconds.Larger()), cmp.Compare(x.Function, y.Function))
	})
	c.Hotspots = list
}

// onOneRank is a hotspot's change on the mean rank, or on the busiest if that is more.
func onOneRank(x, y report.Hotspot, a, b *side) float64 {
	mean, most := y.SelfSeconds/b.recordedRanks()-x.SelfSeconds/a.recordedRanks(), orZero(y.OverRanks).Max-orZero(x.OverRanks).Max
	if math.Abs(most) > math.Abs(mean) {
		return most
	}
	return mean
}

func compareKernels(a, b *report.Kernel) *Setting {
	if a == nil || b == nil {
		return nil
	}
	parts := func(k *report.Kernel) []string {
		return []string{string(k.Bound), string(k.Arithmetic), string(k.Access)}
	}
	x, y := parts(a), parts(b)
	s := &Setting{Name: "kernel", A: new(strings.Join(x, ", ")), B: new(strings.Join(y, ", "))}
	for i := range x {
		s.Changed = s.Changed || x[i] != y[i] && x[i] != "unknown" && y[i] != "unknown"
	}
	return s
}
