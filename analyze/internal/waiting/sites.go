package waiting

import (
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Site is a place from which an MPI function is called, and the way there.
type Site struct {
	frames.Site
	Path frames.CallPath
}

// Sites returns the call sites of the whole job's traces. It must not be changed.
func (w *Analysis) Sites() []Site {
	if w == nil {
		return nil
	}
	return w.sites
}

// numberSites gives each call the number of its site, which is the same on all nodes.
func (w *Analysis) numberSites() {
	g := w.graph
	w.siteOf = make([]int32, len(g.Calls))
	numbers := map[Site]int{}
	byNode := map[*profile.Node]map[uint64]int{}
	for i := range g.Lines {
		line := &g.Lines[i]
		node := line.Process.Node
		known := stats.InnerMap(byNode, node)
		for id := line.First; id < line.End; id++ {
			c := &g.Calls[id]
			key := uint64(uint32(c.Function))<<32 | uint64(uint32(c.Site))
			w.siteOf[id] = int32(stats.Cached(known, key, func() int {
				site := siteAt(node, int(c.Function), int(c.Site))
				return stats.IndexOf(&w.sites, numbers, site, site)
			}))
		}
	}
}

// siteAt allows for the end of a trace, which is no call of the program's, and for a site that was dropped for room.
func siteAt(node *profile.Node, function, location int) Site {
	if function < 0 {
		return Site{}
	}
	if location < 0 {
		site := frames.Site{Function: node.Functions[function].Name}
		return Site{site, frames.CallPath{Site: site}}
	}
	return Site{frames.SiteOf(node, function, location), frames.CallPathOf(node, function, location)}
}
