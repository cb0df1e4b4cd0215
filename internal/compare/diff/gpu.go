package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

type gpuRow struct {
	kind, name            string
	calls, bytes, seconds *float64
}

func gpuRowsOf(s *side) (rows []gpuRow) {
	g := orZero(s.GPU)
	for _, k := range g.Kernels {
		rows = append(rows, gpuRow{"kernel", k.Name, new(float64(k.Calls)), nil, k.Seconds})
	}
	for _, c := range g.Copies {
		rows = append(rows, gpuRow{"copy", c.Direction, new(float64(c.Calls)), new(float64(c.Bytes)), c.Seconds})
	}
	return rows
}

// tracedWhole reports whether what a side does not list can be said not to have run.
func (s *side) tracedWhole() bool {
	return s.GPU != nil && !noted(s.Report, "no-gpu-data", "gpu-joined-late", "gpu-dropped", "gpu-stopped", "gpu-behind", "gpu-untimed", "folded-kernels")
}

func compareGPUs(a, b *side) (list []GPUWork) {
	pairs := join(gpuRowsOf(a), gpuRowsOf(b), func(r *gpuRow) string { return r.kind + r.name })
	for _, pair := range pairs {
		known := cmp.Or(pair[0], pair[1])
		for i, s := range []*side{a, b} {
			if pair[i] == nil && s.tracedWhole() {
				if pair[i] = (&gpuRow{calls: new(0.0), seconds: new(0.0)}); known.bytes != nil {
					pair[i].bytes = new(0.0)
				}
			}
		}
		x, y := orZero(pair[0]), orZero(pair[1])
		w := GPUWork{known.kind, known.name, pairOf(x.calls, y.calls), pairOf(x.bytes, y.bytes), Change{Pair: pairOf(x.seconds, y.seconds)}}
		if a.tracedWhole() && b.tracedWhole() {
			change := test(reading{value: *x.seconds}, reading{value: *y.seconds}, max(a.drift.compute, b.drift.compute), errorsAllowed(len(pairs)))
			w.Seconds = change.onlyIf(matters(perRank(w, a, b), a, b))
		}
		list = append(list, w)
	}
	slices.SortStableFunc(list, func(x, y GPUWork) int { return cmp.Compare(y.Seconds.larger(), x.Seconds.larger()) })
	return list
}

func perRank(w GPUWork, a, b *side) float64 {
	return orZero(w.Seconds.B)/b.recorded() - orZero(w.Seconds.A)/a.recorded()
}

func findGPUWork(c *Comparison, a, b *side) (causes []Cause) {
	for _, w := range c.GPU {
		if !w.Seconds.Significant {
			continue
		}
		what := map[string]string{"kernel": "the kernel %s", "copy": "%s copies"}[w.Kind]
		message := fmt.Sprintf("B's GPUs spend %s time in "+what+": %s.", moreOrLess(w.Seconds.Pair, "more", "less"),
			human.Shorten(w.Name, 60), times(w.Seconds.Pair, human.Seconds))
		if w.Calls.delta() != 0 {
			message += fmt.Sprintf(" The calls are %s.", times(w.Calls, count))
		}
		causes = append(causes, Cause{"gpu-" + w.Kind, message, new(perRank(w, a, b))})
	}
	return causes
}
