package ipm

import (
	"cmp"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/pmu/papi"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// event is a count that the user asked for.
type event struct {
	name string
	// problem says why some rank has no count. A sum over the others would pass for the job's.
	problem string
}

// eventsOf returns the PAPI presets whose counters were all asked for, and the other counters that were.
func eventsOf(tasks []*task) (events []event) {
	add := func(name string) {
		if !slices.ContainsFunc(events, func(e event) bool { return e.name == name }) {
			events = append(events, event{name: name})
		}
	}
	for _, t := range tasks {
		counters, summed := t.counters(), map[int]bool{}
		for _, sum := range papi.Sums() {
			if terms := sum.Terms(counters); terms != nil && !slices.ContainsFunc(terms, func(i int) bool { return !counters[i].Requested }) {
				add(sum.Name)
				for _, i := range terms {
					summed[i] = true
				}
			}
		}
		for i, c := range counters {
			if c.Requested && !summed[i] {
				add(c.Name)
			}
		}
	}
	for i := range events {
		for _, t := range tasks {
			if _, problem := t.count(events[i].name); problem != "" {
				events[i].problem = problem
				break
			}
		}
	}
	return events
}

func (t *task) counters() []profile.Counter {
	if t.Node.Counting == nil {
		return nil
	}
	return t.Node.Counting.Counters
}

// count returns a rank's count of a preset or a counter, or why there is none.
func (t *task) count(name string) (total uint64, problem string) {
	counters := t.counters()
	weights := map[string]float64{} // by name, because the report has added up a hybrid's PMUs
	for _, sum := range papi.Sums() {
		if sum.Name == name {
			for _, i := range sum.Terms(counters) {
				weights[counters[i].Name] = counters[i].Weight
				problem = cmp.Or(problem, counters[i].Problem)
			}
		}
	}
	if len(weights) == 0 {
		weights[name] = 1
		for _, c := range counters {
			if c.Name == name {
				problem = cmp.Or(problem, c.Problem)
			}
		}
	}
	for term, weight := range weights {
		n, counted := t.counts[term]
		if !counted {
			return 0, cmp.Or(problem, "not every rank was counted, or the figures are of a part of the run")
		}
		total += n * uint64(math.Round(weight))
	}
	return total, ""
}

// gigaflop is counted, or unknown. The estimates from replay are of a few functions, and have no place here.
func (t *task) gigaflop() float64 {
	n, problem := t.count(papi.Flops)
	if problem != "" {
		return unknown
	}
	return float64(n) / 1e9
}
