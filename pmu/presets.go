//go:build linux

package pmu

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/pmu/papi"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

func sumNamed(name string) (papi.Sum, bool) {
	sums := papi.Sums()
	if i := slices.IndexFunc(sums, func(s papi.Sum) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return sums[i], true
	}
	return papi.Sum{}, false
}

// requestSum marks the counters that a PAPI preset is the sum of, and reports whether there are any.
// Counting them a second time would only make all events take turns.
func (p *Plan) requestSum(name string) bool {
	sum, ok := sumNamed(name)
	if !ok {
		return false
	}
	counters := make([]profile.Counter, len(p.counters))
	for i, c := range p.counters {
		counters[i] = c.Counter
	}
	terms := sum.Terms(counters)
	for _, i := range terms {
		p.counters[i].Requested = true
	}
	return terms != nil
}

// resolvePreset is resolve for PAPI's names. One that we cannot count is unavailable and no mistake,
// because a site may set IPM_HPM for everyone.
func resolvePreset(name string, cores []corePMU) []event {
	name = strings.ToUpper(name)
	if generic := papi.Event(name); generic != "" {
		events, _ := resolve(generic, cores)
		for i := range events {
			events[i].Name = name
		}
		return events
	}
	if _, ok := sumNamed(name); ok {
		return nil
	}
	return []event{{Counter: profile.Counter{
		Name: name, Problem: "gprof-mpi has no event for this PAPI name; name the processor's own event or its raw code",
	}}}
}
