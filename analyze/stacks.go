package analyze

import (
	"iter"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Stack is a call stack of one thread, with what it cost.
type Stack struct {
	Rank int
	Host string
	// Thread indexes the rank's Threads, or is negative if that is not known.
	Thread int
	// Places runs from the innermost outwards, and is valid until the next Stack.
	Places []Place

	// Samples and CPU come from sampling, and OffCPU is estimated from it.
	Samples     uint64
	CPU, OffCPU time.Duration
	// InMPI marks samples in an MPI call, or in a thread of MPI's own.
	InMPI bool
	// These are exact. Their stacks hold the MPI function and the way to it.
	MPI          time.Duration
	Calls, Bytes uint64
}

// Place is one level of a stack.
type Place struct {
	// Module is empty for MPI functions, and for remarks in square brackets.
	Module  profile.Module
	Address uint64
	// Frames is never empty. Inlined functions come first.
	Frames []profile.Frame
}

// Stacks yields every stack of the report's ranks. It yields none if the report has no Detail.
func (r *Report) Stacks() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		var tables profile.Reader
		for _, p := range r.processes() {
			if !eachStack(&tables, p, r.timeOffCPU(p), yield) {
				return
			}
		}
	}
}

// NodeStacks yields the same stacks, each added up over the ranks and threads of a node, which is far
// quicker for a large job. Their Rank and Thread are negative.
func (r *Report) NodeStacks() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		var tables profile.Reader
		for _, ranks := range stats.GroupBy(r.processes(), func(p *profile.Process) *profile.Node { return p.Node }) {
			n := newNodeStacks(ranks[0].Node)
			for _, p := range ranks {
				n.add(&tables, p)
				n.off += r.timeOffCPU(p)
			}
			if !eachStack(&tables, &n.Process, n.off, func(s *Stack) bool {
				s.Thread = profile.None
				return yield(s)
			}) {
				return
			}
		}
	}
}

// timeOffCPU returns 0 if that time is not known.
func (r *Report) timeOffCPU(p *profile.Process) time.Duration {
	off := view.OffCPUTime(p)
	if off == nil || r.Unseen != nil {
		return 0
	}
	return *off
}

// nodeStacks is a node's ranks as one process, whose second thread stands for MPI's own.
type nodeStacks struct {
	profile.Process
	off time.Duration
	// These hold the indexes of the rows with each stack and each site, from the lowest sentinel on.
	byStack, bySite [][]int
}

func newNodeStacks(node *profile.Node) *nodeStacks {
	return &nodeStacks{
		Process: profile.Process{Node: node, Rank: profile.None, Threads: []profile.Thread{{}, {Helper: true}}},
		byStack: make([][]int, len(node.Stacks)-profile.Truncated), bySite: make([][]int, len(node.Locations)-profile.Folded),
	}
}

func (n *nodeStacks) add(tables *profile.Reader, p *profile.Process) {
	for _, s := range tables.Samples(p) {
		thread, rows := 0, &n.byStack[s.Stack-profile.Truncated]
		if p.Threads[s.Thread].Helper {
			thread = 1
		}
		i := slices.IndexFunc(*rows, func(i int) bool { return n.Samples[i].Function == s.Function && n.Samples[i].Thread == thread })
		if i < 0 {
			i = len(*rows)
			*rows = append(*rows, len(n.Samples))
			n.Samples = append(n.Samples, profile.Sample{Thread: thread, Stack: s.Stack, Function: s.Function})
		}
		sum := &n.Samples[(*rows)[i]]
		sum.Count, sum.CPU = sum.Count+s.Count, sum.CPU+s.CPU
	}
	calls := tables.Calls(p)
	for j := range calls {
		c := &calls[j]
		rows := &n.bySite[c.Site-profile.Folded]
		i := slices.IndexFunc(*rows, func(i int) bool { return n.Calls[i].Function == c.Function })
		if i < 0 {
			i = len(*rows)
			*rows = append(*rows, len(n.Calls))
			n.Calls = append(n.Calls, profile.Call{Function: c.Function, Site: c.Site})
		}
		sum := &n.Calls[(*rows)[i]]
		sum.Time += c.Time
		sum.Calls += c.Calls
		sum.BytesSent += c.BytesSent + c.BytesReceived
	}
}

func (s *Stack) addName(name string) {
	if name != "" {
		s.Places = append(s.Places, Place{Frames: []profile.Frame{{Function: name}}})
	}
}

func (s *Stack) addLocation(node *profile.Node, location int) {
	place := Place{Address: node.Locations[location].Address, Frames: frames.At(node, location)}
	if m := node.Locations[location].Module; m >= 0 {
		place.Module = node.Modules[m]
	}
	s.Places = append(s.Places, place)
}

func (s *Stack) addSampled(p *profile.Process, sample profile.Sample) {
	s.Samples, s.CPU, s.InMPI = sample.Count, sample.CPU, sample.Function != profile.None
	if p.Threads[sample.Thread].Helper {
		s.addName(frames.MPIThread)
		return
	}
	if sample.Function != profile.None {
		s.addName(p.Node.Functions[sample.Function].Name)
	} else if sample.Stack < 0 {
		s.addName(frames.UnknownCode)
	}
	s.addCallers(p.Node, p.Node.Stacks, sample.Stack)
}

// addCallers adds an entry of a node's Stacks or Paths.
func (s *Stack) addCallers(node *profile.Node, tree profile.Stacks, entry int) {
	for ; entry >= 0; entry = tree[entry].Caller {
		s.addLocation(node, tree[entry].Location)
	}
	s.addName(frames.RootName(entry))
}

func (s *Stack) addSite(node *profile.Node, site int) {
	if site >= 0 && node.Locations[site].Path > 0 {
		s.addCallers(node, node.Paths, node.Locations[site].Path-1)
		return
	}
	if site >= 0 {
		s.addLocation(node, site)
	}
	if site < 0 || node.Paths != nil { // earlier releases kept none
		s.addName(frames.FoldedCallers)
	}
}

func eachStack(tables *profile.Reader, p *profile.Process, off time.Duration, yield func(*Stack) bool) bool {
	s := &Stack{}
	begin := func(thread int) {
		*s = Stack{Rank: int(p.Rank), Host: p.Node.Host.Name, Thread: thread, Places: s.Places[:0]}
	}
	for _, sample := range tables.Samples(p) {
		begin(sample.Thread)
		s.addSampled(p, sample)
		if !yield(s) {
			return false
		}
	}
	for _, c := range tables.Calls(p) {
		begin(c.Thread)
		s.MPI, s.Calls, s.Bytes = c.Time, c.Calls, c.BytesSent+c.BytesReceived
		s.addName(p.Node.Functions[c.Function].Name)
		s.addSite(p.Node, c.Site)
		if !yield(s) {
			return false
		}
	}
	if off == 0 {
		return true
	}
	begin(profile.None)
	s.OffCPU = off
	s.addName(frames.OffCPU)
	return yield(s)
}
