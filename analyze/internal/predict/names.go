package predict

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// CheckFactor returns an error unless a function can be so many times as fast.
func CheckFactor(s report.SpeedUp) error {
	const least = 1e-3
	switch {
	case !(s.Factor > 0) || math.IsInf(s.Factor, 0):
		return fmt.Errorf("the factor for %s is %v; give a positive number, such as 2 for twice as fast", s.Function, s.Factor)
	case s.Factor < least:
		return fmt.Errorf("the factor for %s is %v; give at least %v", s.Function, s.Factor, least)
	}
	return nil
}

// resolve checks the changes, and returns them with the functions' full names.
func (r *Replayer) resolve(changes report.Changes) (report.Changes, error) {
	resolved := report.Changes{Balance: []string{}, SpeedUp: []report.SpeedUp{}, IdealNetwork: changes.IdealNetwork}
	if len(changes.Balance)+len(changes.SpeedUp) == 0 {
		return resolved, nil
	}
	known := sampledFunctions(r.g, functionsOf(changes))
	if len(known) == 0 {
		return resolved, errors.New("the job has no samples outside MPI, so it is not known where its functions ran. " +
			"Profile a longer run with sampling on, or ask for --ideal-network alone")
	}
	for _, name := range changes.Balance {
		name, err := fullName(name, known)
		if err != nil {
			return resolved, err
		}
		if !slices.Contains(resolved.Balance, name) {
			resolved.Balance = append(resolved.Balance, name)
		}
	}
	for _, s := range changes.SpeedUp {
		name, err := fullName(s.Function, known)
		if err := cmp.Or(CheckFactor(s), err); err != nil {
			return resolved, err
		}
		if slices.ContainsFunc(resolved.SpeedUp, func(s report.SpeedUp) bool { return s.Function == name }) {
			return resolved, fmt.Errorf("%s has two factors; give one", name)
		}
		resolved.SpeedUp = append(resolved.SpeedUp, report.SpeedUp{Function: name, Factor: s.Factor})
	}
	if n := len(functionsOf(resolved)); n > mostFunctions {
		return resolved, fmt.Errorf("%d functions are too many; change at most %d, or name one that calls them", n, mostFunctions)
	}
	return resolved, nil
}

// sampledFunctions says of each function with samples outside MPI whether a thread that calls MPI has any.
// It stops early once it has found such samples of all wanted functions.
func sampledFunctions(g *graph.Graph, wanted []string) map[string]bool {
	type nodeStack struct {
		node   *profile.Node
		stack  int
		onLine bool
	}
	known, seen := map[string]bool{}, map[nodeStack]bool{}
	var tables profile.Reader
	add := func(at nodeStack) {
		for ; at.stack >= 0 && !seen[at]; at.stack = at.node.Stacks[at.stack].Caller {
			seen[at] = true
			for _, f := range frames.WithoutHeaders(frames.At(at.node, at.node.Stacks[at.stack].Location)) {
				known[f.Function] = known[f.Function] || at.onLine
			}
		}
	}
	for i := range g.Lines {
		p := g.Lines[i].Process
		for s := range g.Lines[i].Work(&tables) {
			add(nodeStack{p.Node, s.Stack, true})
		}
		for _, s := range tables.Samples(p) {
			if s.Function == profile.None && len(p.Threads) > 1 {
				add(nodeStack{p.Node, s.Stack, false})
			}
		}
		if !slices.ContainsFunc(wanted, func(name string) bool { return !known[name] }) {
			break
		}
	}
	return known
}

// fullName also takes a name without its parameters and place, or as a table has shortened it, if that fits one function.
func fullName(name string, known map[string]bool) (string, error) {
	if slices.ContainsFunc(calls.All(), func(c calls.Call) bool { return "MPI_"+c.Name == name }) && !known[name] {
		return "", fmt.Errorf("%s is a function of MPI; name one of the program's, or use --ideal-network", name)
	}
	full, err := frames.FindName(name, known, func(function, name string) bool { return funcname.Bare(function) == name })
	if err == nil && !known[full] {
		return "", fmt.Errorf("%s ran only in threads that call no MPI, beside those that do; name a function of a thread that calls MPI", name)
	}
	return full, err
}
