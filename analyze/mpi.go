package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func describeMPI(job *profile.Job, ranks []*profile.Process) MPI {
	m := MPI{Functions: functionsOf(ranks), CallSites: callSitesOf(ranks)}
	if slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p.ABI != "" }) {
		m.Communicators, m.Traffic = communicatorsOf(job, ranks), trafficOf(job, ranks)
	}
	return m
}

// eachCall yields every row of the processes' call tables.
func eachCall(ranks []*profile.Process) func(func(*profile.Process, *profile.Call) bool) {
	return func(yield func(*profile.Process, *profile.Call) bool) {
		for _, p := range ranks {
			for i := range p.Calls {
				if !yield(p, &p.Calls[i]) {
					return
				}
			}
		}
	}
}

func functionsOf(ranks []*profile.Process) []Function {
	all, sizes := byFunction{}, map[string]sums[int]{}
	for p, c := range eachCall(ranks) {
		all.add(p, c)
		if c.SizeClass >= 0 {
			group(sizes, p.Node.Functions[c.Function].Name).at(c.SizeClass).add(p, c)
		}
	}
	list := all.list()
	for i := range list {
		classes := sizes[list[i].Name]
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			s, most := classes[class], uint64(1)<<class-1
			list[i].Sizes = append(list[i].Sizes, Size{most - most/2, most, s.totals(), s.messagesSent, s.messagesReceived})
		}
	}
	return list
}

func callSitesOf(ranks []*profile.Process) []CallSite {
	// Unrolling and inlining copy a call, so where its line is known the address is not part of the key.
	type site struct {
		function, module string
		caller           profile.Frame
		address          uint64
	}
	sites, lowest := sums[site]{}, map[site]uint64{}
	for p, c := range eachCall(ranks) {
		if c.Site < 0 {
			continue
		}
		l := &p.Node.Locations[c.Site]
		key := site{function: p.Node.Functions[c.Function].Name, module: moduleOf(p.Node, c.Site)}
		if len(l.Frames) > 0 {
			key.caller = ownFrames(l.Frames)[0]
		}
		if key.caller.Line <= 0 {
			key.address = l.Address
		}
		if address, ok := lowest[key]; !ok || l.Address < address {
			lowest[key] = l.Address
		}
		sites.at(key).add(p, c)
	}
	list := make([]CallSite, 0, len(sites))
	for key, s := range sites {
		c := CallSite{Name: key.function, Module: key.module, Address: fmt.Sprintf("%#x", lowest[key]), Totals: s.totals()}
		if key.caller.Function != "" {
			c.Caller = &key.caller.Function
		}
		if key.caller.Line > 0 {
			c.File, c.Line = &key.caller.File, &key.caller.Line
		}
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b CallSite) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Address, b.Address))
	})
	return list
}

// trafficOf lists what the chosen ranks sent or were sent, as the senders counted it.
func trafficOf(job *profile.Job, ranks []*profile.Process) []Traffic {
	chosen := make([]bool, job.Size)
	for _, p := range ranks {
		chosen[p.Rank] = true
	}
	list := []Traffic{}
	for _, p := range job.Ranks {
		peers := sums[profile.Rank]{}
		for i := range p.Calls {
			if c := &p.Calls[i]; c.MessagesSent > 0 && c.Peer >= 0 && (chosen[p.Rank] || chosen[c.Peer]) {
				peers.at(c.Peer).add(p, c)
			}
		}
		for _, peer := range slices.Sorted(maps.Keys(peers)) {
			list = append(list, Traffic{int(p.Rank), int(peer), peers[peer].messagesSent, peers[peer].sent})
		}
	}
	return list
}
