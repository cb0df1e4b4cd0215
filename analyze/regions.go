package analyze

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

const mostRegionHotspots = 5

// regionSum adds up one region.
type regionSum struct {
	Region
	calls   byFunction
	samples map[string]float64
}

// regions describes every region that the ranks were in, whichever one the view is of.
func (v *view) regions(ranks []*profile.Process, w *waiting) []Region {
	sums := map[string]*regionSum{}
	for _, p := range ranks {
		v.addRegions(sums, v.original[p.Rank], w)
	}
	list := []Region{}
	for _, s := range sums {
		if s.Functions = s.calls.list(); ranks[0].SampleRate > 0 {
			s.Hotspots = shares(s.samples, mostRegionHotspots)
		}
		if s.WaitingSeconds != nil {
			*s.WaitingSeconds = min(*s.WaitingSeconds, s.MPISeconds)
		}
		list = append(list, s.Region)
	}
	slices.SortFunc(list, func(a, b Region) int {
		return cmp.Or(cmp.Compare(b.WallSeconds, a.WallSeconds), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func (v *view) addRegions(sums map[string]*regionSum, p *profile.Process, w *waiting) {
	names, states, walls := v.names[p.Rank], p.Regions, map[string]float64{}
	if len(states) == 0 {
		states = []profile.Region{{Wall: p.Wall, MPI: p.MPI}}
	}
	for i, state := range states {
		for _, name := range names[i] {
			if sums[name] == nil {
				sums[name] = &regionSum{Region{Name: name}, byFunction{}, map[string]float64{}}
			}
			s := sums[name]
			s.ComputeSeconds, s.MPISeconds = s.ComputeSeconds+(state.Wall-state.MPI).Seconds(), s.MPISeconds+state.MPI.Seconds()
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
	for i := range p.Calls {
		for _, name := range names[p.Calls[i].Region] {
			sums[name].calls.add(p, &p.Calls[i])
		}
	}
	for _, sample := range p.Samples {
		for _, name := range names[sample.Region] {
			if sample.Function == profile.None {
				sums[name].samples[innermost(p.Node, sample.Stack).function] += sample.CPU.Seconds()
			}
		}
	}
	for _, wait := range w.of(p) {
		for _, name := range names[wait.Event.Region] {
			*sums[name].WaitingSeconds += inMPI(wait)
		}
	}
}
