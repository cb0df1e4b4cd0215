// Package calls adds up the MPI calls: by function, size, call site, communicator and pair of ranks.
package calls

import (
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
	sizes     map[string]sums[int]
	sites     map[frames.Site]*siteSum
	comms     map[uint64]ByFunction
	traffic   [][]report.Traffic
	// waited holds the waiting by the number of its place. It is nil until a rank with a trace is added.
	waited map[int]float64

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
	*siteSum
}

func newCallSums(scope *source.Scope) source.Sums {
	return &callSums{
		scope:     scope,
		functions: ByFunction{}, sizes: map[string]sums[int]{}, sites: map[frames.Site]*siteSum{}, comms: map[uint64]ByFunction{},
		traffic: [][]report.Traffic{nil}, nodes: map[*profile.Node]*nodeSums{},
	}
}

func (s *callSums) site(key frames.Site, address uint64) *siteSum {
	if s.sites[key] == nil {
		s.sites[key] = &siteSum{lowestAddress: address}
	}
	s.sites[key].lowestAddress = min(s.sites[key].lowestAddress, address)
	return s.sites[key]
}

func (s *callSums) Add(rank source.Rank) {
	p := rank.Process
	functions, n := p.Node.Functions, s.nodes[p.Node]
	if n == nil {
		n = &nodeSums{make([]*sum, len(functions)), make([][65]*sum, len(functions)), make([][]functionAt, len(p.Node.Locations))}
		s.nodes[p.Node] = n
	}
	s.inComm = append(s.inComm[:0], make([]*sum, len(p.Comms)*len(functions))...)
	rows := rank.Tables.Calls(p)
	rank.Report.Functions = s.rankFunctions(p, rows)
	describeThreads(rank.Report.Threads, p, rows)
	for i := range rows {
		c := &rows[i]
		if n.functions[c.Function] == nil {
			n.functions[c.Function] = s.functions.at(functions[c.Function])
		}
		n.functions[c.Function].add(p, c)
		if c.SizeClass >= 0 {
			size := &n.sizes[c.Function][c.SizeClass]
			if *size == nil {
				*size = stats.InnerMap(s.sizes, functions[c.Function].Name).at(c.SizeClass)
			}
			(*size).add(p, c)
		}
		if c.Site >= 0 {
			s.siteOfRow(n, p.Node, c).add(p, c)
		}
		if c.Comm >= 0 {
			inComm := &s.inComm[c.Comm*len(functions)+c.Function]
			if *inComm == nil {
				*inComm = stats.InnerMap(s.comms, p.Comms[c.Comm].ID).at(functions[c.Function])
			}
			(*inComm).add(p, c)
		}
	}
	s.traffic[0] = sentBy(p, rows, s.traffic[0])
	if p.Trace != nil {
		s.addWaits(p)
	}
}

func (s *callSums) siteOfRow(n *nodeSums, node *profile.Node, c *profile.Call) *siteSum {
	for _, known := range n.sites[c.Site] {
		if known.function == c.Function {
			return known.siteSum
		}
	}
	found := s.site(frames.SiteOf(node, c.Function, c.Site), node.Locations[c.Site].Address)
	n.sites[c.Site] = append(n.sites[c.Site], functionAt{c.Function, found})
	return found
}

func (s *callSums) addWaits(p *profile.Process) {
	if s.waited == nil {
		s.waited = map[int]float64{}
	}
	for wait := range s.scope.Waiting.Of(p) {
		if s.scope.View.Includes(p, wait.Region) {
			s.waited[wait.Place] += wait.MPISeconds
		}
	}
}

func (s *callSums) Merge(next source.Sums) {
	other := next.(*callSums)
	s.functions.Merge(other.functions)
	for name, classes := range other.sizes {
		stats.InnerMap(s.sizes, name).merge(classes)
	}
	for key, sum := range other.sites {
		s.site(key, sum.lowestAddress).merge(&sum.sum)
	}
	for id, functions := range other.comms {
		stats.InnerMap(s.comms, id).Merge(functions)
	}
	s.traffic = append(s.traffic, other.traffic...)
	if s.waited == nil {
		s.waited = other.waited
		return
	}
	for place, seconds := range other.waited {
		s.waited[place] += seconds
	}
}
