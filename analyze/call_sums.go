package analyze

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// callSums adds up call tables in each way that the report lists them.
type callSums struct {
	functions byFunction
	sizes     map[string]sums[int]
	sites     map[site]*siteSum
	comms     map[uint64]byFunction
	traffic   [][]report.Traffic
	// waited holds the waiting by the number of its place. It is nil until a rank with a trace is added.
	waited  map[int]float64
	waiting *waiting

	nodes map[*profile.Node]*nodeSums
	// inComm leads from the current rank's communicator and function to their sum.
	inComm []*sum
}

type siteSum struct {
	sum
	lowest uint64 // address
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

func newCallSums() *callSums {
	return &callSums{
		functions: byFunction{}, sizes: map[string]sums[int]{}, sites: map[site]*siteSum{}, comms: map[uint64]byFunction{},
		traffic: [][]report.Traffic{nil}, nodes: map[*profile.Node]*nodeSums{},
	}
}

func (s *callSums) site(key site, address uint64) *siteSum {
	if s.sites[key] == nil {
		s.sites[key] = &siteSum{lowest: address}
	}
	s.sites[key].lowest = min(s.sites[key].lowest, address)
	return s.sites[key]
}

func (s *callSums) add(tables *reader, p *profile.Process, w *waiting) {
	functions, n := p.Node.Functions, s.nodes[p.Node]
	if n == nil {
		n = &nodeSums{make([]*sum, len(functions)), make([][65]*sum, len(functions)), make([][]functionAt, len(p.Node.Locations))}
		s.nodes[p.Node] = n
	}
	s.inComm = append(s.inComm[:0], make([]*sum, len(p.Comms)*len(functions))...)
	rows := tables.Calls(p)
	for i := range rows {
		c := &rows[i]
		if n.functions[c.Function] == nil {
			n.functions[c.Function] = s.functions.at(functions[c.Function])
		}
		if n.functions[c.Function].add(p, c); c.SizeClass >= 0 {
			size := &n.sizes[c.Function][c.SizeClass]
			if *size == nil {
				*size = group(s.sizes, functions[c.Function].Name).at(c.SizeClass)
			}
			(*size).add(p, c)
		}
		if c.Site >= 0 {
			s.siteOfRow(n, p.Node, c).add(p, c)
		}
		if c.Comm >= 0 {
			inComm := &s.inComm[c.Comm*len(functions)+c.Function]
			if *inComm == nil {
				*inComm = group(s.comms, p.Comms[c.Comm].ID).at(functions[c.Function])
			}
			(*inComm).add(p, c)
		}
	}
	if s.traffic[0] = sentBy(p, rows, s.traffic[0]); p.Trace != nil {
		s.addWaits(p, w)
	}
}

func (s *callSums) siteOfRow(n *nodeSums, node *profile.Node, c *profile.Call) *siteSum {
	for _, known := range n.sites[c.Site] {
		if known.function == c.Function {
			return known.siteSum
		}
	}
	found := s.site(siteOf(node, c.Function, c.Site), node.Locations[c.Site].Address)
	n.sites[c.Site] = append(n.sites[c.Site], functionAt{c.Function, found})
	return found
}

func (s *callSums) addWaits(p *profile.Process, w *waiting) {
	if s.waited == nil {
		s.waited, s.waiting = map[int]float64{}, w
	}
	for _, wait := range w.of(p) {
		if w.counts(p, wait.Event) {
			s.waited[wait.Place] += inMPI(wait)
		}
	}
}

func (s *callSums) merge(other *callSums) {
	s.functions.merge(other.functions)
	for name, classes := range other.sizes {
		group(s.sizes, name).merge(classes)
	}
	for key, sum := range other.sites {
		s.site(key, sum.lowest).merge(&sum.sum)
	}
	for id, functions := range other.comms {
		group(s.comms, id).merge(functions)
	}
	if s.traffic = append(s.traffic, other.traffic...); s.waited == nil {
		s.waited, s.waiting = other.waited, other.waiting
		return
	}
	for place, seconds := range other.waited {
		s.waited[place] += seconds
	}
}
