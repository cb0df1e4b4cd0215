package exporters

import (
	"math"

	pprof "github.com/google/pprof/profile"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// addStates adds a sample type for each state that has call paths, and that the others do not hold.
func (b *pprofBuilder) addStates(r *analyze.Report) {
	if r.Time == nil {
		return
	}
	indexes := map[string]int{}
	if r.Sampling != nil {
		indexes[report.StateSystem] = b.addSampleTypes(&pprof.ValueType{Type: "system", Unit: "nanoseconds"})
	}
	for _, state := range []string{report.StateIO, report.StateLock, report.StateSleep, report.StateThreadWait, report.StateOther} {
		indexes[state] = b.addSampleTypes(&pprof.ValueType{Type: state + "_time", Unit: "nanoseconds"})
	}
	sampleOf := b.add
	if b.merged != nil {
		sampleOf = b.mergedSample
	}
	for s := range r.StateStacks(b.merged != nil) {
		if i, listed := indexes[s.State]; listed {
			value := &sampleOf(&s.Stack).Value[i]
			*value += min(int64(s.Time), math.MaxInt64-*value)
		}
	}
}
