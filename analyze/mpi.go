package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// describe is for the sums of some ranks of a job.
func (s *callSums) describe(job *profile.Job, ranks []*profile.Process) report.MPI {
	var bySite map[site]float64
	m := report.MPI{Functions: functionsOf(s.functions, s.sizes)}
	if s.waited != nil {
		byName := map[string]float64{}
		bySite = map[site]float64{}
		for place, key := range s.waiting.sites {
			bySite[key], byName[key.function] = s.waited[place], byName[key.function]+s.waited[place]
		}
		for i := range m.Functions {
			m.Functions[i].WaitingSeconds = new(min(byName[m.Functions[i].Name], m.Functions[i].Seconds))
		}
	}
	m.CallSites = callSitesOf(s.sites, bySite)
	if slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p.ABI != "" }) {
		m.Communicators, m.Traffic = communicatorsOf(job, ranks, s.comms), joinTraffic(s.traffic)
	}
	return m
}

func functionsOf(all byFunction, sizes map[string]sums[int]) []report.Function {
	list := all.list()
	for i := range list {
		classes := sizes[list[i].Name]
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			s, most := classes[class], uint64(1)<<class-1
			size := report.Size{MinBytes: most - most/2, MaxBytes: most, Totals: s.totals(), MessagesSent: s.messagesSent, MessagesReceived: s.messagesReceived, BytesPerSecond: nil}
			if bytes := moved(list[i].Name, s.sent, s.received); bytes > 0 && s.seconds > 0 {
				size.BytesPerSecond = new(float64(bytes) / s.seconds)
			}
			list[i].Sizes = append(list[i].Sizes, size)
		}
	}
	return list
}

// moved returns the bytes that a function's time was spent on.
func moved(function string, sent, received uint64) uint64 {
	switch traits := calls.TraitsOf(function); {
	case traits.Has(calls.ReturnsEarly):
		return 0
	case traits.Has(calls.SendsAndReceives): // what it receives may be of another size, and is counted apart from the call
		return sent
	}
	return sent + received
}

// site is a call of an MPI function in the code. Unrolling and inlining copy a
// call, so where its line is known its address is left out.
type site struct {
	function, module string
	caller           profile.Frame
	address          uint64
}

func siteOf(node *profile.Node, function, location int) site {
	l := &node.Locations[location]
	key := site{function: node.Functions[function].Name, module: moduleOf(node, location)}
	if len(l.Frames) > 0 {
		key.caller = ownFrames(l.Frames)[0]
	}
	if key.caller.Line <= 0 {
		key.address = l.Address
	}
	return key
}

// source returns the caller, file and line, each nil if it is not known.
func (s site) source() (caller, file *string, line *int) {
	if s.caller.Function != "" {
		caller = &s.caller.Function
	}
	if s.caller.Line > 0 {
		file, line = &s.caller.File, &s.caller.Line
	}
	return caller, file, line
}

func callSitesOf(sites map[site]*siteSum, waited map[site]float64) []report.CallSite {
	list := make([]report.CallSite, 0, len(sites))
	for key, s := range sites {
		c := report.CallSite{Name: key.function, Module: key.module, Address: fmt.Sprintf("%#x", s.lowest), Totals: s.totals()}
		if c.Caller, c.File, c.Line = key.source(); waited != nil {
			c.WaitingSeconds = new(min(waited[key], c.Seconds))
		}
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b report.CallSite) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Address, b.Address))
	})
	return list
}
