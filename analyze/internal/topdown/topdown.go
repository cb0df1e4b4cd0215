// Package topdown divides the time of a report's ranks from the outermost function down: into a tree, and among the lines of one function.
//
// It joins the sampled CPU time outside MPI with the measured time of the calls.
package topdown

import (
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Times is in seconds.
type Times struct {
	// Self is CPU time in the function itself, Called that in what it calls, and MPI the time in MPI calls, at any depth.
	Self, Called, MPI float64
}

// Total returns their sum.
func (t Times) Total() float64 { return t.Self + t.Called + t.MPI }

// Add adds another's.
func (t *Times) Add(o Times) { t.Self, t.Called, t.MPI = t.Self+o.Self, t.Called+o.Called, t.MPI+o.MPI }

// stack is some time with its frames, outermost first. That of an MPI call ends with the MPI function.
type stack struct {
	node    *profile.Node
	steps   []frames.Step
	seconds float64
	inMPI   bool
}

// timesAt returns the stack's time as one of its frames has it.
func (s *stack) timesAt(step int) Times {
	switch {
	case s.inMPI:
		return Times{MPI: s.seconds}
	case step == len(s.steps)-1:
		return Times{Self: s.seconds}
	}
	return Times{Called: s.seconds}
}

func remark(name string) frames.Step {
	return frames.Step{Frame: profile.Frame{Function: name}, Standing: frames.Own, Location: profile.None}
}

func stepsOf(node *profile.Node, tree profile.Stacks, entry int) []frames.Step {
	steps, root := frames.StepsOf(node, tree, entry)
	if entry >= 0 { // what is inlined from headers counts as its caller, as among the hotspots
		inlined := frames.At(node, tree[entry].Location)
		steps = steps[:len(steps)-len(inlined)+len(frames.WithoutHeaders(inlined))]
	}
	if name := frames.RootName(root); name != "" {
		steps = slices.Insert(steps, 0, remark(name))
	}
	return steps
}

func stepsOfCall(node *profile.Node, function, site int) []frames.Step {
	steps := []frames.Step{remark(frames.FoldedCallers)}
	if site >= 0 && node.Locations[site].Path > 0 {
		steps = stepsOf(node, node.Paths, node.Locations[site].Path-1)
	} else if site >= 0 {
		steps = frames.AppendSteps(steps, node, site)
	}
	return append(steps, remark(node.Functions[function].Name))
}

// eachStack adds up the ranks of each node first.
func eachStack(ranks []*profile.Process, visit func(*stack)) {
	var tables profile.Reader
	for _, ofNode := range stats.GroupBy(ranks, func(p *profile.Process) *profile.Node { return p.Node }) {
		node, sampled, called := ofNode[0].Node, map[int]float64{}, map[[2]int]float64{}
		for _, p := range ofNode {
			for _, s := range tables.Samples(p) {
				if s.Function == profile.None {
					sampled[s.Stack] += s.CPU.Seconds()
				}
			}
			for _, c := range tables.Calls(p) {
				called[[2]int{c.Function, c.Site}] += c.Time.Seconds()
			}
		}
		for _, entry := range slices.Sorted(maps.Keys(sampled)) {
			steps := stepsOf(node, node.Stacks, entry)
			if entry < 0 {
				steps = append(steps, remark(frames.UnknownCode))
			}
			visit(&stack{node, steps, sampled[entry], false})
		}
		for _, call := range slices.SortedFunc(maps.Keys(called), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
			visit(&stack{node, stepsOfCall(node, call[0], call[1]), called[call], true})
		}
	}
}
