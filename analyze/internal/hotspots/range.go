package hotspots

import (
	"math"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

type rankTime struct {
	index   int
	seconds float64
}

// rangeScratch is the memory that one goroutine reuses from function to function.
type rangeScratch struct {
	values []float64
	ran    []bool // by index
}

// rangeOf takes time in the number of ranks that ran the function, and not in the size of the job:
// most functions have samples on only a few.
func (scratch *rangeScratch) rangeOf(times []rankTimes, ranks []*profile.Process, sampled []int) *report.Range {
	scratch.values = scratch.values[:0]
	if scratch.ran == nil {
		scratch.ran = make([]bool, len(ranks))
	}
	least, most, total := rankTime{seconds: math.Inf(1)}, rankTime{index: sampled[0]}, 0.0
	for _, batch := range times {
		for i, index := range batch.indexes {
			t := rankTime{int(index), time.Duration(min(batch.seconds[i]*1e9, 1<<62)).Seconds()}
			if t.seconds == 0 {
				continue
			}
			if t.seconds < least.seconds || t.seconds == least.seconds && t.index < least.index {
				least = t
			}
			if t.seconds > most.seconds || t.seconds == most.seconds && t.index < most.index {
				most = t
			}
			scratch.values = append(scratch.values, t.seconds)
			scratch.ran[t.index] = true
			total += t.seconds
		}
	}
	n := len(sampled)
	if len(scratch.values) < n {
		least = rankTime{index: sampled[slices.IndexFunc(sampled, func(i int) bool { return !scratch.ran[i] })]}
	}
	for _, batch := range times {
		for _, index := range batch.indexes {
			scratch.ran[index] = false
		}
	}
	return &report.Range{
		Min: least.seconds, Median: (stats.NthWithZeros(scratch.values, n, (n-1)/2) + stats.NthWithZeros(scratch.values, n, n/2)) / 2, Mean: min(total/float64(n), most.seconds),
		Max: most.seconds, MinRank: int(ranks[least.index].Rank), MaxRank: int(ranks[most.index].Rank),
	}
}
