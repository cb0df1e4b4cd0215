// Package unseen looks for evidence of MPI calls that the profiler did not see, and withholds the figures that they would make false.
package unseen

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// unseenCall stands for the MPI function in the samples of such calls.
var unseenCall = profile.Function{Name: "[MPI call, not seen]"}

// stackInMPI says how a stack stands to MPI's code. Its fields are profile.None where there is no such thing.
type stackInMPI struct {
	// call is the part of the stack that ends in its outermost wrapped MPI function.
	call int
	// library is the part that ends in its outermost frame in an MPI library.
	library int
	// holder is the outermost module on it that has MPI linked in.
	holder int
}

// nodeInMPI describes the stacks of a node that has samples in a module with MPI's code.
type nodeInMPI struct {
	*profile.Node
	stacks []stackInMPI
}

// nodeInMPIOf returns nil for a node whose stacks cannot be evidence, as is usual.
func nodeInMPIOf(node *profile.Node) *nodeInMPI {
	if !HasLinkedInMPI(node) && !slices.ContainsFunc(node.Locations, func(l profile.Location) bool { return l.MPIFunction != "" }) {
		return nil
	}
	n := &nodeInMPI{Node: node, stacks: make([]stackInMPI, len(node.Stacks))}
	for i, stack := range node.Stacks {
		s := n.at(stack.Caller)
		location := &node.Locations[stack.Location]
		if location.Module != profile.None {
			kind := node.Modules[location.Module].MPI
			if s.call == profile.None && location.MPIFunction != "" {
				s.call = i
			}
			if s.library == profile.None && kind == profile.MPILibrary {
				s.library = i
			}
			if s.holder == profile.None && isLinkedIn(kind) {
				s.holder = location.Module
			}
		}
		n.stacks[i] = s
	}
	return n
}

func isLinkedIn(kind profile.ModuleMPI) bool {
	return kind == profile.MPILinkedIn || kind == profile.MPIStripped
}

// HasLinkedInMPI reports whether one of a node's modules has MPI's code linked into it.
func HasLinkedInMPI(node *profile.Node) bool {
	return slices.ContainsFunc(node.Modules, func(m profile.Module) bool { return isLinkedIn(m.MPI) })
}

func (n *nodeInMPI) at(stack int) stackInMPI {
	if stack < 0 {
		return stackInMPI{profile.None, profile.None, profile.None}
	}
	return n.stacks[stack]
}

// unseenCallIn returns the part of a process's stack that ends in an unseen call, or profile.None.
func (n *nodeInMPI) unseenCallIn(p *profile.Process, stack int) int {
	s := n.at(stack)
	// A library may call its own functions from a thread, a destructor or a function that we do not wrap.
	// Those calls are not the program's. Before any MPI_Init, it has no reason to make them.
	enteredElsewhere := s.library != profile.None && s.library < s.call
	if enteredElsewhere && p.Phase != profile.Loaded {
		return profile.None
	}
	return s.call
}

// evidence adds up what shows that calls were not seen.
type evidence struct {
	ranks          []int
	calls, samples uint64
	seconds        map[string]float64 // by MPI function
	module         profile.Module     // the first that was found to hold the MPI
}

// add looks at one rank, whose node n may be nil.
func (e *evidence) add(tables *profile.Reader, p *profile.Process, n *nodeInMPI) {
	e.calls += p.Lost.Calls
	sampled := n != nil && e.addSamples(tables.Samples(p), p, n)
	if sampled || p.Lost.Calls > 0 {
		e.ranks = append(e.ranks, int(p.Rank))
	}
}

func (e *evidence) addSamples(samples profile.Samples, p *profile.Process, n *nodeInMPI) (found bool) {
	for _, sample := range samples {
		if sample.Function != profile.None {
			continue
		}
		call, holder := n.unseenCallIn(p, sample.Stack), n.at(sample.Stack).holder
		switch {
		case call != profile.None:
			location := &n.Locations[n.Stacks[call].Location]
			e.samples += sample.Count
			e.seconds[location.MPIFunction] += sample.CPU.Seconds()
			e.module = cmp.Or(e.module, n.Modules[location.Module])
			found = true
		case holder != profile.None && p.Phase == profile.Loaded: // whatever it calls there, we cannot see
			e.module = cmp.Or(e.module, n.Modules[holder])
			found = true
		}
	}
	return found
}

// Find returns nil and the job itself unless there is evidence of unseen calls.
// Otherwise it returns a copy of the job from which no false conclusion follows.
func Find(job *profile.Job) (*report.Unseen, *profile.Job) {
	e := evidence{seconds: map[string]float64{}}
	nodes := map[*profile.Node]*nodeInMPI{}
	var tables profile.Reader
	for _, p := range job.Ranks {
		e.add(&tables, p, stats.Cached(nodes, p.Node, func() *nodeInMPI { return nodeInMPIOf(p.Node) }))
	}
	if e.ranks == nil {
		return nil, job
	}
	for _, n := range nodes {
		if n != nil {
			own := *n.Node // the profile's node must stay as it is
			own.Functions = append(slices.Clone(own.Functions), unseenCall)
			n.Node = &own
		}
	}
	copied := &profile.Job{Size: job.Size}
	for _, p := range job.Ranks {
		q := *p
		// Events are matched by counting them, so those of every rank may be out of step.
		q.Trace, q.Timeline = nil, nil
		if n := nodes[p.Node]; n != nil {
			n.moveSamplesIntoMPI(&tables, &q)
		}
		copied.Ranks = append(copied.Ranks, &q)
	}
	return e.describe(), copied
}

// moveSamplesIntoMPI cuts a process's stacks at unseen calls, as the collector does at the others, so that MPI's internals are no hotspots.
func (n *nodeInMPI) moveSamplesIntoMPI(tables *profile.Reader, p *profile.Process) {
	p.Node = n.Node
	samples := slices.Clone(tables.Samples(p))
	for i := range samples {
		s := &samples[i]
		if call := n.at(s.Stack).call; call != profile.None && s.Function == profile.None {
			s.Stack, s.Function = call, len(n.Functions)-1
		}
	}
	p.SetTables(tables.Calls(p), samples)
	p.Threads = slices.Clone(p.Threads)
	for i, t := range p.Threads {
		if t.Sighting != nil && n.at(t.Sighting.Stack).call != profile.None {
			sighting := *t.Sighting
			sighting.Stack = n.at(sighting.Stack).call
			p.Threads[i].Sighting = &sighting
		}
	}
}

func (e *evidence) describe() *report.Unseen {
	u := &report.Unseen{Ranks: e.ranks, Module: e.module.Path, Samples: e.samples, Functions: stats.TopShares(e.seconds, len(e.seconds)), Calls: e.calls}
	file := path.Base(u.Module)
	var sampled string
	if u.Samples > 0 {
		sampled = fmt.Sprintf("%s fell in %s", human.Count(u.Samples, "sample"), u.Functions[0].Function)
		if len(u.Functions) > 1 {
			sampled += " and other MPI functions"
		}
	}
	var why, fix string
	switch {
	case u.Calls > 0:
		u.Cause = report.SecondLibrary
		why = human.Count(u.Calls, "call") + " went to a second MPI library, and only one in a process is profiled"
		fix = "build all parts of the program against the same MPI"
	case isLinkedIn(e.module.MPI):
		u.Cause = report.LinkedIn
		why = file + " has MPI's code in it, so MPI is linked statically"
		if u.Samples > 0 {
			why = fmt.Sprintf("%s within %s, so MPI is linked statically", sampled, file)
		}
		fix = "link against the shared MPI library"
	default:
		u.Cause = report.Bypassed
		why = fmt.Sprintf("%s outside any seen call, so %s is probably loaded with dlmopen or called by address", sampled, file)
		fix = "link against it, or load it with dlopen and use dlsym"
	}
	u.Message = fmt.Sprintf("MPI calls were not seen on %s: %s; %s.", human.Ranks(u.Ranks), why, fix)
	return u
}

// Note says which figures are missing.
func Note(u *report.Unseen) report.Note {
	return report.Note{Kind: "unseen-calls", Message: fmt.Sprintf("Calls are missing on %s, so MPI's counts, bytes and times are incomplete, "+
		"and its share of the time, the balance and the waiting are not known.", human.Ranks(u.Ranks))}
}

// WithholdFigures takes out of a report all that needs the whole time in MPI. It does so for
// every rank: one that comes late to unseen calls does not wait in them, and so has no evidence.
func WithholdFigures(r *report.Report, ranks []*profile.Process) {
	r.Job.MPIPercent, r.Efficiency, r.Spread = nil, nil, nil
	r.Groups = []report.Group{}
	r.MPI.Incomplete = true
	for i := range r.Ranks {
		rank := &r.Ranks[i]
		rank.MPISeconds, rank.ComputeSeconds, rank.OffCPUSeconds = nil, nil, nil
		rank.Place, rank.FromMedianSeconds = nil, nil
	}
	for i := range r.Regions {
		r.Regions[i].ComputeSeconds, r.Regions[i].MPISeconds = nil, nil
	}
	if r.Sampling != nil {
		r.Sampling.OffCPUSeconds = nil
	}
	doubtful := codeThatMayBeMPI(ranks)
	for i := range r.Hotspots {
		if h := &r.Hotspots[i]; doubtful[frames.Function{Name: h.Function, Module: h.Module}] {
			h.MaybeMPI, h.Kernel = true, nil
		}
	}
}

// codeThatMayBeMPI returns the functions that are in, or called from, a stripped module with MPI linked in.
func codeThatMayBeMPI(ranks []*profile.Process) map[frames.Function]bool {
	doubtful := map[frames.Function]bool{}
	for _, node := range view.NodesOf(ranks) {
		within := make([]bool, len(node.Stacks))
		for i, stack := range node.Stacks {
			module := node.Locations[stack.Location].Module
			stripped := module != profile.None && node.Modules[module].MPI == profile.MPIStripped
			within[i] = stripped || stack.Caller >= 0 && within[stack.Caller]
			if within[i] {
				doubtful[frames.FunctionAt(node, stack.Location)] = true
			}
		}
	}
	return doubtful
}
