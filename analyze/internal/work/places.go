package work

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// siteTable numbers call sites from 1, with the ways to them, equally on all nodes.
type siteTable struct {
	numbers map[siteAddress]int32
	byNode  map[*profile.Node][]int32 // by location
}

type siteAddress struct {
	module  string
	address uint64
	caller  int32 // its number, or 0
}

// numberPlaces returns the place of each call, and the number of places.
func numberPlaces(g *graph.Graph) (placeOf []int32, count int) {
	placeOf = make([]int32, len(g.Calls))
	sites := siteTable{numbers: map[siteAddress]int32{}, byNode: map[*profile.Node][]int32{}}
	places := map[[2]int32]int32{}
	for i := range g.Lines {
		line, node := &g.Lines[i], g.Lines[i].Process.Node
		known := stats.Cached(sites.byNode, node, func() []int32 { return make([]int32, len(node.Locations)) })
		var before int32
		for id := line.First; id < line.End; id++ {
			site := sites.number(node, known, g.Calls[id].Site)
			if g.Calls[id].Has(graph.AfterUnknown) {
				before = -1
			}
			place, met := places[[2]int32{before, site}]
			if !met {
				place = int32(len(places))
				places[[2]int32{before, site}] = place
			}
			placeOf[id], before = place, site
		}
	}
	return placeOf, len(places)
}

// number returns 0 for a site that was not recorded.
func (t *siteTable) number(node *profile.Node, known []int32, location int32) int32 {
	if location < 0 {
		return 0
	}
	if known[location] == 0 {
		locations := []int{int(location)}
		for path := node.Locations[location].Path - 1; path >= 0 && node.Paths[path].Caller >= 0; {
			path = node.Paths[path].Caller
			locations = append(locations, node.Paths[path].Location)
		}
		met := map[int]bool{} // the depth of a recursion changes no code
		for _, l := range slices.Backward(locations) {
			if !met[l] {
				address := siteAddress{frames.ModuleOf(node, l), node.Locations[l].Address, known[location]}
				met[l], known[location] = true, stats.Cached(t.numbers, address, func() int32 { return int32(len(t.numbers) + 1) })
			}
		}
	}
	return known[location]
}
