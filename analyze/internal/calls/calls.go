// Package calls adds up the MPI calls: by function, size, call site, call path, communicator and pair of ranks.
package calls

import (
	"maps"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the MPI of the report, and the Functions of its ranks and threads.
var Source = source.Source{NewSums: newCallSums}

// callSums adds up call tables in each way that the report lists them.
type callSums struct {
	scope *source.Scope

	functions ByFunction
	sizes     map[string]map[int]*sum
	sites     map[frames.Site]*siteSum
	paths     map[frames.CallPath]*sum
	pathless  map[frames.Site]frames.CallPath // that of the rows that have only a site
	comms     map[uint64]ByFunction
	traffic   [][]report.Traffic
	waited    map[int]float64 // by the number of the place

	nodes map[*profile.Node]*nodeSums
	// inComm leads from the current rank's communicator and function to their sum.
	inComm []*sum
	// ofRank holds the current rank's sums by function, and called the functions that it has any for.
	ofRank []rankSum
	called []int
}

type siteSum struct {
	sum
	lowestAddress uint64
}

// nodeSums leads from a node's indexes to the sums, which spares each row the hashing of its names.
type nodeSums struct {
	functions []*sum
	sizes     [][65]*sum
	sites     [][]functionAt // by location
}

type functionAt struct {
	function int
	site     *siteSum
	path     *sum
}

func newCallSums(scope *source.Scope) source.Sums {
	return &callSums{
		scope:     scope,
		functions: ByFunction{}, sizes: map[string]map[int]*sum{}, sites: map[frames.Site]*siteSum{}, comms: map[uint64]ByFunction{},
		pathless: map[frames.Site]frames.CallPath{}, paths: map[frames.CallPath]*sum{}, traffic: [][]report.Traffic{nil}, waited: map[int]float64{}, nodes: map[*profile.Node]*nodeSums{},
	}
}

func (s *callSums) site(key frames.Site, address uint64) *siteSum {
	site := stats.Cached(s.sites, key, func() *siteSum { return &siteSum{lowestAddress: address} })
	site.lowestAddress = min(site.lowestAddress, address)
	return site
}

func (s *callSums) Add(rank source.Rank) {
	p := rank.Process
	functions := p.Node.Functions
	n := stats.Cached(s.nodes, p.Node, func() *nodeSums {
		return &nodeSums{make([]*sum, len(functions)), make([][65]*sum, len(functions)), make([][]functionAt, len(p.Node.Locations))}
	})
	s.inComm = append(s.inComm[:0], make([]*sum, len(p.Comms)*len(functions))...)
	rows := rank.Tables.Calls(p)
	rank.Report.Functions = s.rankFunctions(p, rows)
	describeThreads(rank.Report.Threads, p, rows)
	for i := range rows {
		c := &rows[i]
		row := sumOf(p, c)
		if n.functions[c.Function] == nil {
			n.functions[c.Function] = stats.At(s.functions, functions[c.Function])
		}
		n.functions[c.Function].add(&row)
		if c.SizeClass >= 0 {
			size := &n.sizes[c.Function][c.SizeClass]
			if *size == nil {
				*size = stats.At(stats.InnerMap(s.sizes, functions[c.Function].Name), c.SizeClass)
			}
			(*size).add(&row)
		}
		if c.Site >= 0 {
			at := s.siteOfRow(n, p.Node, c)
			at.site.add(&row)
			at.path.add(&row)
		}
		if c.Comm >= 0 {
			inComm := &s.inComm[c.Comm*len(functions)+c.Function]
			if *inComm == nil {
				*inComm = stats.At(stats.InnerMap(s.comms, p.Comms[c.Comm].ID), functions[c.Function])
			}
			(*inComm).add(&row)
		}
	}
	s.traffic[0] = sentBy(p, rows, s.traffic[0])
}

func (s *callSums) siteOfRow(n *nodeSums, node *profile.Node, c *profile.Call) functionAt {
	for _, known := range n.sites[c.Site] {
		if known.function == c.Function {
			return known
		}
	}
	site, path := frames.SiteOf(node, c.Function, c.Site), frames.CallPathOf(node, c.Function, c.Site)
	if node.Locations[c.Site].Path == 0 {
		s.pathless[site] = path
	}
	found := functionAt{c.Function, s.site(site, node.Locations[c.Site].Address), stats.At(s.paths, path)}
	n.sites[c.Site] = append(n.sites[c.Site], found)
	return found
}

func (s *callSums) Merge(next source.Sums) {
	other := next.(*callSums)
	s.functions.Merge(other.functions)
	for name, classes := range other.sizes {
		addSums(stats.InnerMap(s.sizes, name), classes)
	}
	for key, sum := range other.sites {
		s.site(key, sum.lowestAddress).add(&sum.sum)
	}
	addSums(s.paths, other.paths)
	maps.Copy(s.pathless, other.pathless)
	for id, functions := range other.comms {
		stats.InnerMap(s.comms, id).Merge(functions)
	}
	s.traffic = append(s.traffic, other.traffic...)
	stats.AddAll(s.waited, other.waited)
}
