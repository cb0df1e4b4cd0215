package excerpt

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/blocked"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// mostFunctions is how many are named in one gap.
const mostFunctions = 4

func largestFirst(a, b trace.Part) int {
	return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Function, b.Function))
}

func (p *piece) Work(list []trace.Part, c *trace.Call) ([]trace.Part, bool) {
	id, start, length := graph.CallID(c.ID), len(list), c.Gap.Length()
	running, off, mix := p.work.Division(id)
	if running > 0 {
		shares := stats.Cached(p.functions, mix, func() []trace.Part { return p.functionsOf(mix) })
		left := running
		for _, part := range shares {
			part.Time = min(time.Duration(part.Share*float64(running)), left)
			part.Share *= float64(running) / float64(length)
			left -= part.Time
			list = append(list, part)
		}
		list[start].Time += left
	}
	if off.Time > 0 {
		list = append(list, trace.Part{Function: p.nameOf(off.Path), Kind: p.kindOf(off.Path), Time: off.Time, Share: float64(off.Time) / float64(length)})
		slices.SortFunc(list[start:], largestFirst)
	}
	own := len(p.samplesIn(int(p.Graph.Calls[id].Line), c.Gap))
	return list, running > 0 && p.work.Samples(id) > own
}

// functionsOf adds up a mix by its innermost functions, largest first. The parts have only shares.
func (s *section) functionsOf(mix int32) (parts []trace.Part) {
	shares, kinds := map[string]float64{}, map[string]breakdown.Kind{}
	for path, share := range s.work.Shares(mix) {
		name := s.nameOf(path)
		shares[name] += share
		kinds[name] = s.kindOf(path)
	}
	for name, share := range shares {
		parts = append(parts, trace.Part{Function: name, Kind: kinds[name], Share: share})
	}
	slices.SortFunc(parts, largestFirst)
	if len(parts) <= mostFunctions+1 {
		return parts
	}
	others := trace.Part{Function: trace.OtherFunctions, Kind: breakdown.Code}
	for _, part := range parts[mostFunctions:] {
		others.Share += part.Share
	}
	parts = append(parts[:mostFunctions], others)
	slices.SortFunc(parts, largestFirst)
	return parts
}

func (s *section) kindOf(path work.PathID) breakdown.Kind {
	switch path {
	case work.Unknown, work.NoCore:
		return breakdown.Code
	case work.Asleep:
		return breakdown.Sleep
	}
	return blocked.KindOf(s.work.Paths[path].State)
}

func (s *section) nameOf(path work.PathID) string {
	switch path {
	case work.Unknown:
		return trace.NotSampled
	case work.Asleep:
		return trace.Asleep
	case work.NoCore:
		return trace.NoCore
	}
	name, own := s.work.Paths[path].Function, s.work.OwnFunction(path)
	if s.work.Paths[path].State == profile.User || own == "" {
		return name
	}
	return name + " in " + own
}
