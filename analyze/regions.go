package analyze

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const mostRegionHotspots = 5

// regionSum adds up one region.
type regionSum struct {
	report.Region
	calls   byFunction
	samples map[string]float64
}

// regionSums has every region that some ranks were in, whichever one the view is of.
type regionSums map[string]*regionSum

func (sums regionSums) merge(other regionSums) {
	for name, from := range other {
		s := sums[name]
		if s == nil {
			sums[name] = from
			continue
		}
		s.Ranks, s.Entries, s.WallSeconds = s.Ranks+from.Ranks, s.Entries+from.Entries, max(s.WallSeconds, from.WallSeconds)
		*s.ComputeSeconds += *from.ComputeSeconds
		*s.MPISeconds += *from.MPISeconds
		if from.WaitingSeconds != nil {
			s.WaitingSeconds = new(*cmp.Or(s.WaitingSeconds, new(0.0)) + *from.WaitingSeconds)
		}
		s.calls.merge(from.calls)
		addAll(s.samples, from.samples)
	}
}

func (sums regionSums) list(sampled bool) []report.Region {
	list := []report.Region{}
	for _, s := range sums {
		if s.Functions = s.calls.list(); sampled {
			s.Hotspots = shares(s.samples, mostRegionHotspots)
		}
		if s.WaitingSeconds != nil {
			*s.WaitingSeconds = min(*s.WaitingSeconds, *s.MPISeconds)
		}
		list = append(list, s.Region)
	}
	slices.SortFunc(list, func(a, b report.Region) int {
		return cmp.Or(cmp.Compare(b.WallSeconds, a.WallSeconds), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func (sums regionSums) add(tables *reader, v *view, p *profile.Process, w *waiting) {
	names := v.names[p.Rank]
	if !slices.ContainsFunc(names, func(within []string) bool { return within != nil }) {
		return
	}
	walls := map[string]float64{}
	for i, state := range statesOf(p) {
		for _, name := range names[i] {
			if sums[name] == nil {
				sums[name] = &regionSum{report.Region{Name: name, ComputeSeconds: new(0.0), MPISeconds: new(0.0)}, byFunction{}, map[string]float64{}}
			}
			s := sums[name]
			*s.ComputeSeconds += (state.Wall - state.MPI).Seconds()
			*s.MPISeconds += state.MPI.Seconds()
			if walls[name] += state.Wall.Seconds(); state.Name == name || state.Paused && name == pausedRegion {
				s.Entries += state.Entries
			}
		}
	}
	for name, wall := range walls {
		s := sums[name]
		if s.Ranks, s.WallSeconds = s.Ranks+1, max(s.WallSeconds, wall); p.Trace != nil && s.WaitingSeconds == nil {
			s.WaitingSeconds = new(0.0)
		}
	}
	rows, code := tables.Calls(p), tables.codeOf(p.Node)
	for i := range rows {
		for _, name := range names[rows[i].Region] {
			sums[name].calls.add(p, &rows[i])
		}
	}
	for _, sample := range tables.Samples(p) {
		for _, name := range names[sample.Region] {
			if sample.Function == profile.None {
				sums[name].samples[code.keys[code.innermost(sample.Stack)].function] += sample.CPU.Seconds()
			}
		}
	}
	for _, wait := range w.of(p) {
		for _, name := range names[wait.Event.Region] {
			*sums[name].WaitingSeconds += inMPI(wait)
		}
	}
}
