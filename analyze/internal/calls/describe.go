package calls

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting"
	calltable "github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

func (s *callSums) Describe(r *report.Report) {
	var bySite map[frames.Site]float64
	var byPath map[frames.CallPath]float64
	m := report.MPI{Functions: functionsOf(s.functions, s.sizes)}
	if slices.ContainsFunc(s.scope.Ranks, func(p *profile.Process) bool { return p.Trace != nil }) {
		byName := map[string]float64{}
		bySite, byPath = map[frames.Site]float64{}, map[frames.CallPath]float64{}
		for place, key := range s.scope.Waiting.Sites() {
			bySite[key.Site] += s.waited[place]
			s.addToPath(byPath, key, s.waited[place])
			byName[key.Function] += s.waited[place]
		}
		for i := range m.Functions {
			m.Functions[i].WaitingSeconds = new(min(byName[m.Functions[i].Name], m.Functions[i].Seconds))
		}
	}
	m.CallSites, m.CallPaths = callSitesOf(s.sites, bySite), callPathsOf(s.paths, byPath)
	if slices.ContainsFunc(s.scope.Ranks, func(p *profile.Process) bool { return p.ABI != "" }) {
		m.Communicators = communicatorsOf(s.scope.View.Job, s.scope.Ranks, s.comms)
		m.Traffic = joinTraffic(s.traffic)
	}
	r.MPI = m
}

// addToPath allows for a full table. The trace then still has a call's path, while its time is in a row without one.
func (s *callSums) addToPath(waited map[frames.CallPath]float64, at waiting.Site, seconds float64) {
	var room float64
	if row := s.paths[at.Path]; row != nil {
		room = max(row.seconds-waited[at.Path], 0)
	}
	if pathless, full := s.pathless[at.Site]; full && seconds > room {
		waited[pathless] += seconds - room
		seconds = room
	}
	waited[at.Path] += seconds
}

func functionsOf(all ByFunction, sizes map[string]map[int]*sum) []report.Function {
	list := all.List()
	for i := range list {
		classes := sizes[list[i].Name]
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			s, most := classes[class], uint64(1)<<class-1
			size := report.Size{MinBytes: most - most/2, MaxBytes: most, Totals: s.totals(), MessagesSent: s.messagesSent, MessagesReceived: s.messagesReceived}
			if bytes := Moved(list[i].Name, s.sent, s.received); bytes > 0 && s.seconds > 0 {
				size.BytesPerSecond = new(float64(bytes) / s.seconds)
			}
			list[i].Sizes = append(list[i].Sizes, size)
		}
	}
	return list
}

// Moved returns the bytes that a function's time was spent on.
func Moved(function string, sent, received uint64) uint64 {
	switch traits := calltable.TraitsOf(function); {
	case traits.Has(calltable.ReturnsEarly):
		return 0
	case traits.Has(calltable.SendsAndReceives): // what it receives may be of another size, and is counted apart from the call
		return sent
	}
	return sent + received
}

func callSitesOf(sites map[frames.Site]*siteSum, waited map[frames.Site]float64) []report.CallSite {
	list := make([]report.CallSite, 0, len(sites))
	for key, s := range sites {
		c := report.CallSite{Name: key.Function, Module: key.Module, Address: fmt.Sprintf("%#x", s.lowestAddress), Totals: s.totals()}
		c.Caller, c.File, c.Line = key.Position()
		if waited != nil {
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

func callPathsOf(paths map[frames.CallPath]*sum, waited map[frames.CallPath]float64) []report.CallPath {
	list := make([]report.CallPath, 0, len(paths))
	for key, s := range paths {
		c := report.CallPath{Name: key.Function, Origin: key.Origin(), Partial: key.Partial, Totals: s.totals()}
		c.Path = key.Names()
		if c.Line == nil {
			c.Module, c.Address = key.Module, fmt.Sprintf("%#x", key.Address)
		}
		if waited != nil {
			c.WaitingSeconds = new(min(waited[key], c.Seconds))
		}
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b report.CallPath) int {
		if order := cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Name, b.Name), slices.Compare(a.Path, b.Path)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Place(), b.Place()), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Calls, b.Calls))
	})
	return list
}
