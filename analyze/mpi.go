package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func describeMPI(job *profile.Job, ranks []*profile.Process, w *waiting) MPI {
	m := MPI{Functions: functionsOf(ranks), CallSites: callSitesOf(ranks, w.bySite(ranks))}
	w.addToFunctions(m.Functions, ranks)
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
			size := Size{most - most/2, most, s.totals(), s.messagesSent, s.messagesReceived, nil}
			// What MPI_Sendrecv receives may be of another size, and is counted apart from the call.
			bytes := s.sent + s.received
			if strings.HasPrefix(list[i].Name, "MPI_Sendrecv") {
				bytes = s.sent
			}
			if bytes > 0 && s.seconds > 0 && blocks(&list[i]) {
				size.BytesPerSecond = new(float64(bytes) / s.seconds)
			}
			list[i].Sizes = append(list[i].Sizes, size)
		}
	}
	return list
}

// blocks reports whether a function's time is that of moving its bytes.
func blocks(f *Function) bool {
	return f.Kind != "one-sided" && !strings.HasSuffix(f.Name, "_begin") &&
		!slices.ContainsFunc([]string{"MPI_I", "MPI_File_i", "MPI_Start", "MPI_Bsend"}, func(prefix string) bool {
			return strings.HasPrefix(f.Name, prefix)
		})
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

func callSitesOf(ranks []*profile.Process, waited map[site]float64) []CallSite {
	sites, lowest := sums[site]{}, map[site]uint64{}
	for p, c := range eachCall(ranks) {
		if c.Site < 0 {
			continue
		}
		l, key := &p.Node.Locations[c.Site], siteOf(p.Node, c.Function, c.Site)
		if address, ok := lowest[key]; !ok || l.Address < address {
			lowest[key] = l.Address
		}
		sites.at(key).add(p, c)
	}
	list := make([]CallSite, 0, len(sites))
	for key, s := range sites {
		c := CallSite{Name: key.function, Module: key.module, Address: fmt.Sprintf("%#x", lowest[key]), Totals: s.totals()}
		if c.Caller, c.File, c.Line = key.source(); waited != nil {
			c.WaitingSeconds = new(min(waited[key], c.Seconds))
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
