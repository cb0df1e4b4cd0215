package work

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// PathID indexes Work.Paths. It is the same on all ranks.
type PathID int32

// The parts of a gap that are no call path of the program's.
const (
	Unknown PathID = iota // no sample says what ran
	Asleep
	NoCore
)

// Path is a function and the way to it. Time in the system's libraries goes to the function that called them.
type Path struct {
	// Caller is an earlier path, or Unknown for the outermost function.
	Caller PathID
	// Function is empty for Unknown, Asleep and NoCore.
	Function string
	// Own is the path that ends with this one's own frame, whose standing it has. It is Unknown if there is none.
	Own      PathID
	standing frames.Standing
	// State is User unless this is time in another state. Function is then the call that took it.
	State profile.State
	// Holder, unless it is Unknown, is an earlier path that another thread ran while this one waited for its lock.
	Holder PathID
}

// OwnFunction returns the function of a path's own frame.
func (w *Work) OwnFunction(path PathID) string { return w.Paths[w.Paths[path].Own].Function }

// OwnNames returns the user's functions on a path, outermost first.
func (w *Work) OwnNames(path PathID) (names []string) {
	standing := w.Paths[path].standing
	for path = w.Paths[path].Own; path > NoCore && w.Paths[path].standing == standing; path = w.Paths[w.Paths[path].Caller].Own {
		names = append(names, w.Paths[path].Function)
	}
	slices.Reverse(names)
	return slices.Compact(names)
}

// pathTable numbers the paths of all nodes' stacks as it meets them.
type pathTable struct {
	list    []Path
	numbers map[pathKey]PathID
	ofStack map[nodeStack]PathID
}

type pathKey struct {
	caller   PathID
	function string
	state    profile.State
	holder   PathID
}

type nodeStack struct {
	node  *profile.Node
	stack int
}

func newPathTable() *pathTable {
	return &pathTable{list: make([]Path, NoCore+1), numbers: map[pathKey]PathID{}, ofStack: map[nodeStack]PathID{}}
}

func (t *pathTable) of(node *profile.Node, stack int) PathID {
	if stack < 0 {
		return Unknown
	}
	return stats.Cached(t.ofStack, nodeStack{node, stack}, func() PathID {
		path, location := t.of(node, node.Stacks[stack].Caller), node.Stacks[stack].Location
		if frames.IsSystemLibrary(frames.ModuleOf(node, location)) {
			return path
		}
		steps := frames.AppendSteps(nil, node, location)
		for _, step := range steps[:len(frames.WithoutHeaders(frames.At(node, location)))] {
			if (step.Function != t.list[path].Function || node.StateOf(stack) != profile.User) && step.Function != "_start" && step.Function != "" {
				path = t.callee(path, step, node.Locations[location].State)
			}
		}
		return path
	})
}

func (t *pathTable) callee(caller PathID, step frames.Step, state profile.State) PathID {
	return stats.Cached(t.numbers, pathKey{caller, step.Function, state, Unknown}, func() PathID {
		id, path := PathID(len(t.list)), Path{caller, step.Function, t.list[caller].Own, t.list[caller].standing, state, Unknown}
		if step.Standing.Replaces(path.standing) {
			path.Own, path.standing = id, step.Standing
		}
		t.list = append(t.list, path)
		return id
	})
}

// heldBy returns a path that is like one which waits for a lock, but has a holder.
func (t *pathTable) heldBy(wait, holder PathID) PathID {
	path := t.list[wait]
	if wait <= NoCore || holder <= NoCore {
		return wait
	}
	return stats.Cached(t.numbers, pathKey{path.Caller, path.Function, path.State, holder}, func() PathID {
		path.Holder = holder
		t.list = append(t.list, path)
		return PathID(len(t.list) - 1)
	})
}
