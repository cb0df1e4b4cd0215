package frames

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Function identifies a function of the program by its name and its file.
type Function struct{ Name, Module string }

// FunctionAt returns the innermost function at a location that is not from a system header.
func FunctionAt(node *profile.Node, location int) Function {
	return Function{WithoutHeaders(At(node, location))[0].Function, ModuleOf(node, location)}
}

// NodeFunctions numbers the functions at a node's locations, so that each is named once for all its ranks.
type NodeFunctions struct {
	*profile.Node
	List []Function // the first is UnknownCode
	// AtLocation holds the number of each location's innermost function.
	AtLocation []int32
	// FirstNamed holds, for each function, the number of the first one with the same name.
	FirstNamed []int32
	Own        *OwnFrames

	within map[string][]bool
}

// NumberFunctions takes time in the number of locations, so its result is worth keeping.
func NumberFunctions(node *profile.Node) *NodeFunctions {
	c := &NodeFunctions{Node: node, List: []Function{{Name: UnknownCode}}, AtLocation: make([]int32, len(node.Locations))}
	c.Own, c.within = NewOwnFrames(node), map[string][]bool{}
	numbers, names := map[Function]int{c.List[0]: 0}, map[string]int32{}
	for i := range c.AtLocation {
		f := FunctionAt(node, i)
		c.AtLocation[i] = int32(stats.IndexOf(&c.List, numbers, f, f))
	}
	for i, f := range c.List {
		c.FirstNamed = append(c.FirstNamed, stats.Cached(names, f.Name, func() int32 { return int32(i) }))
	}
	return c
}

// Innermost returns the number of the function in which a stack ends.
func (c *NodeFunctions) Innermost(stack int) int32 {
	if stack < 0 {
		return 0
	}
	return c.AtLocation[c.Stacks[stack].Location]
}

// StacksWithin says of each stack whether a function is on it.
func (c *NodeFunctions) StacksWithin(function string) []bool {
	return stats.Cached(c.within, function, func() []bool {
		within := make([]bool, len(c.Stacks))
		for i, s := range c.Stacks {
			within[i] = s.Caller >= 0 && within[s.Caller] ||
				slices.ContainsFunc(At(c.Node, s.Location), func(f profile.Frame) bool { return f.Function == function })
		}
		return within
	})
}
