package analyze

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// nth returns the value that has place n among the sorted values, which it reorders.
// Those before that place are then no larger.
func nth(values []float64, n int) float64 {
	low, high := 0, len(values)-1
	// An order that defeats the pivots ends in a sort.
	for tries := 2 * bits.Len(uint(len(values))); high-low > 16 && tries > 0; tries-- {
		a, b, c := values[low], values[(low+high)/2], values[high]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j], i, j = values[j], values[i], i+1, j-1
			}
		}
		switch {
		case n <= j:
			high = j
		case n >= i:
			low = i
		default:
			return values[n]
		}
	}
	slices.Sort(values[low : high+1])
	return values[n]
}

// nthOf is nth among count values, of which those that are not given are 0. None is negative.
func nthOf(values []float64, count, n int) float64 {
	if n -= count - len(values); n < 0 {
		return 0
	}
	return nth(values, n)
}

type rankTime struct {
	index   int
	seconds float64
}

type rangeRoom struct {
	values []float64
	ran    []bool // by index
}

// rangeOf takes as long as the function has ranks, and not as the job has: most functions have samples on only a few.
func (room *rangeRoom) rangeOf(times []rankTimes, ranks []*profile.Process, sampled []int) *report.Range {
	if room.values = room.values[:0]; room.ran == nil {
		room.ran = make([]bool, len(ranks))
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
			room.values, room.ran[t.index], total = append(room.values, t.seconds), true, total+t.seconds
		}
	}
	n := len(sampled)
	if len(room.values) < n {
		least = rankTime{index: sampled[slices.IndexFunc(sampled, func(i int) bool { return !room.ran[i] })]}
	}
	for _, batch := range times {
		for _, index := range batch.indexes {
			room.ran[index] = false
		}
	}
	return &report.Range{
		Min: least.seconds, Median: (nthOf(room.values, n, (n-1)/2) + nthOf(room.values, n, n/2)) / 2, Mean: min(total/float64(n), most.seconds),
		Max: most.seconds, MinRank: int(ranks[least.index].Rank), MaxRank: int(ranks[most.index].Rank),
	}
}

// ownFunctions returns the number of each stack's innermost function outside the system's libraries, plus 1, or else 0.
func ownFunctions(code *nodeCode) []int32 {
	system := make([]bool, len(code.keys))
	for i, key := range code.keys {
		system[i] = isSystemLibrary(key.module)
	}
	own := make([]int32, len(code.Stacks))
	for i, s := range code.Stacks {
		if number := code.at[s.Location]; !system[number] {
			own[i] = code.named[number] + 1
		} else if s.Caller >= 0 {
			own[i] = own[s.Caller]
		}
	}
	return own
}

// medianTimes returns the lower median over the sampled ranks of what functionsOf gives.
func medianTimes(job *profile.Job) map[string]float64 {
	ranks := slices.DeleteFunc(slices.Clone(job.Ranks), func(p *profile.Process) bool { return p.SampleRate == 0 })
	all := map[string][][]float64{}
	inBatches(ranks, func(tables *reader, batch []int) map[string][]float64 {
		var times sparse
		lists, byNode := map[string][]float64{}, map[*profile.Node][]int32{}
		for _, i := range batch {
			code := tables.codeOf(ranks[i].Node)
			if byNode[code.Node] == nil {
				byNode[code.Node] = ownFunctions(code)
			}
			own := byNode[code.Node]
			times.reset(len(code.keys) + 1)
			for _, s := range tables.Samples(ranks[i]) {
				if s.Function == profile.None && s.Stack >= 0 {
					times.add(own[s.Stack], s.CPU.Seconds())
				} else if s.Function == profile.None {
					times.add(0, s.CPU.Seconds())
				}
			}
			for _, number := range times.numbers {
				var name string
				if number > 0 {
					name = code.keys[number-1].function
				}
				list := lists[name]
				if len(list) == cap(list) && len(list) >= fewRanks {
					list = slices.Grow(list, len(batch)-len(list))
				}
				lists[name] = append(list, times.seconds[number])
			}
		}
		return lists
	}, func(lists map[string][]float64) {
		for name, list := range lists {
			all[name] = append(all[name], list)
		}
	})
	medians := map[string]float64{}
	var values []float64
	for name, lists := range all {
		values = values[:0]
		for _, list := range lists {
			values = append(values, list...)
		}
		medians[name] = nthOf(values, len(ranks), (len(ranks)-1)/2)
	}
	return medians
}
