package openmp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const otherRegions = "[other regions]"

func imbalanceOf(r *profile.ParallelRegion) float64 { return max(r.Busiest-r.Mean, 0).Seconds() }

// overheadOf adds the mean thread's time in the runtime between barriers, as when it takes chunks of a loop.
func overheadOf(r *profile.ParallelRegion) float64 {
	between := min(r.InRuntime.Seconds()/float64(max(r.Threads, 1)), r.Mean.Seconds())
	return max(r.Time-r.Busiest-r.MPI-r.Stalled, 0).Seconds() + between
}

// construct is a parallel region in the source, however it is reached.
type construct struct {
	function, file string
	line           int
	nested         bool
}

// namedRegion is a construct with the functions that lead to it, joined by NULs.
type namedRegion struct {
	construct
	path string
}

type nodeRegion struct {
	node        *profile.Node
	stack, body int
	nested      bool
}

// regionNames names each of a node's regions once.
type regionNames map[nodeRegion]namedRegion

func (known regionNames) of(node *profile.Node, region *profile.ParallelRegion) namedRegion {
	return stats.Cached(known, nodeRegion{node, region.Stack, region.Body, region.Nested}, func() namedRegion {
		steps, _ := frames.StepsOf(node, node.Stacks, region.Stack)
		steps = slices.DeleteFunc(steps, func(s frames.Step) bool { return s.Standing == frames.Runtime })
		place := profile.Frame{Function: otherRegions}
		// A body starts on the line of its directive. The call that opens it may have become a jump, which has no line.
		if region.Body >= 0 {
			body := frames.At(node, region.Body)
			place = body[len(body)-1]
			steps = append(steps, frames.Step{Frame: place})
		} else if len(steps) > 0 {
			place = steps[len(steps)-1].Frame
		}
		var names []string
		for _, step := range steps {
			names = append(names, step.Function)
		}
		return namedRegion{construct{place.Function, place.File, place.Line, region.Nested}, strings.Join(slices.Compact(names), "\x00")}
	})
}

func (c construct) describe() report.ParallelRegion {
	r := report.ParallelRegion{Function: c.function, Nested: c.nested}
	if c.line > 0 {
		r.File, r.Line = &c.file, &c.line
	}
	return r
}

type regionSum struct {
	report.ParallelRegion
	byPath map[string]float64
}

type regionSums struct {
	regionNames
	byConstruct map[construct]*regionSum
}

func newRegionSums() *regionSums { return &regionSums{regionNames{}, map[construct]*regionSum{}} }

func (s *regionSums) at(c construct) *regionSum {
	return stats.Cached(s.byConstruct, c, func() *regionSum { return &regionSum{c.describe(), map[string]float64{}} })
}

func (sum *regionSum) add(part report.ParallelRegion) {
	sum.Threads, sum.Calls, sum.Seconds = max(sum.Threads, part.Threads), sum.Calls+part.Calls, sum.Seconds+part.Seconds
	sum.ImbalanceSeconds += part.ImbalanceSeconds
	sum.OverheadSeconds += part.OverheadSeconds
}

func (s *regionSums) add(node *profile.Node, region *profile.ParallelRegion) {
	w := s.of(node, region)
	sum := s.at(w.construct)
	sum.add(report.ParallelRegion{
		Threads: region.Threads, Calls: region.Calls, Seconds: region.Time.Seconds(), ImbalanceSeconds: imbalanceOf(region), OverheadSeconds: overheadOf(region),
	})
	sum.byPath[w.path] += region.Time.Seconds()
}

func (s *regionSums) merge(other *regionSums) {
	for c, from := range other.byConstruct {
		s.at(c).add(from.ParallelRegion)
		stats.AddAll(s.at(c).byPath, from.byPath)
	}
}

func (s *regionSums) list() []report.ParallelRegion {
	list := []report.ParallelRegion{}
	for _, sum := range s.byConstruct {
		if path := stats.TopKeys(sum.byPath, 1, cmp.Compare); len(path) > 0 && path[0] != "" {
			sum.Path = strings.Split(path[0], "\x00")
		}
		list = append(list, sum.ParallelRegion)
	}
	slices.SortFunc(list, func(a, b report.ParallelRegion) int {
		return stats.LongestFirst(a.Seconds, b.Seconds, a.Place(), b.Place())
	})
	return list
}
