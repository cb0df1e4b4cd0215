package waiting

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

func sampledRanks(job *profile.Job) []*profile.Process {
	return slices.DeleteFunc(slices.Clone(job.Ranks), func(p *profile.Process) bool { return p.SampleRate == 0 })
}

// ownFunctions numbers the functions of a node's own frames.
type ownFunctions struct {
	names   []string
	byStack []int32 // the first is for the samples without one
}

func numberOwnFunctions(code *frames.NodeFunctions) *ownFunctions {
	own, numbers := &ownFunctions{byStack: make([]int32, len(code.Stacks)+1)}, map[string]int{}
	for i := range own.byStack {
		name := code.Own.Of(i - 1).Function
		own.byStack[i] = int32(stats.IndexOf(&own.names, numbers, name, name))
	}
	return own
}

// medianTimes returns the lower median over the sampled ranks of what timesByFunction gives.
func medianTimes(job *profile.Job) map[string]float64 {
	ranks := sampledRanks(job)
	all := map[string][][]float64{}
	view.InBatches(ranks, func(tables *view.Reader, batch []int) map[string][]float64 {
		var times stats.SparseSum
		lists, byNode := map[string][]float64{}, map[*profile.Node]*ownFunctions{}
		for _, i := range batch {
			own := stats.Cached(byNode, ranks[i].Node, func() *ownFunctions { return numberOwnFunctions(tables.FunctionsOf(ranks[i].Node)) })
			times.Reset(len(own.names))
			for s := range view.Activities(ranks[i], &tables.Reader) {
				times.Add(own.byStack[max(s.Stack, -1)+1], s.CPU.Seconds())
			}
			for _, number := range times.Numbers {
				list := lists[own.names[number]]
				if len(list) == cap(list) && len(list) >= view.FewRanks {
					list = slices.Grow(list, len(batch)-len(list))
				}
				lists[own.names[number]] = append(list, times.Seconds[number])
			}
		}
		return lists
	}, func(lists map[string][]float64) {
		for name, list := range lists {
			all[name] = append(all[name], list)
		}
	})
	medians := map[string]float64{}
	for name, lists := range all {
		medians[name] = stats.NthWithZeros(slices.Concat(lists...), len(ranks), (len(ranks)-1)/2)
	}
	return medians
}

// timesByFunction returns a rank's time in each of the user's functions, with that in the libraries that it calls.
func timesByFunction(p *profile.Process, tables *view.Reader) map[string]float64 {
	own, seconds := tables.FunctionsOf(p.Node).Own, map[string]float64{}
	for s := range view.Activities(p, &tables.Reader) {
		if name := own.Of(s.Stack).Function; name != "" {
			seconds[name] += s.CPU.Seconds()
		}
	}
	return seconds
}

// timeWithin returns a rank's time outside MPI in a function and all that it calls.
func timeWithin(p *profile.Process, function string, tables *view.Reader) (seconds float64) {
	within := tables.FunctionsOf(p.Node).StacksWithin(function)
	for s := range view.Activities(p, &tables.Reader) {
		if s.Stack >= 0 && within[s.Stack] {
			seconds += s.CPU.Seconds()
		}
	}
	return seconds
}

// medianWithin returns the lower median of that over the sampled ranks.
func (x *explainer) medianWithin(function string) float64 {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return stats.Cached(x.mediansWithin, function, func() float64 {
		ranks := sampledRanks(x.view.Job)
		all := make([]float64, len(ranks))
		view.EachBatch(ranks, func(tables *view.Reader, batch []int) {
			for _, i := range batch {
				all[i] = timeWithin(ranks[i], function, tables)
			}
		})
		return stats.NthWithZeros(all, len(all), (len(all)-1)/2)
	})
}
