package stacks

import (
	"sync"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/pmu/replay"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxStacks bounds a tree. Beyond it a new stack keeps only its innermost
// frame, and beyond twice as many not even that.
const maxStacks = 1 << 17

// place is an address in a module. Both are zero for code that is in no file.
type place struct {
	module  *module
	address uint64
}

type branch struct {
	caller int
	place
}

// Tree holds the stacks of one job's processes on this node. Its indexes are those of profile.Stacks.
type Tree struct {
	modules *Modules

	mutex    sync.Mutex
	branches []branch
	index    map[branch]int

	replays *replay.Node

	// These belong to the goroutine that fills the tables.
	named int // locations that have their frames
	code  map[replay.Function]code
	mpi   map[*module]*mpiCode
}

// NewTree returns an empty tree.
func NewTree(modules *Modules) *Tree {
	return &Tree{
		modules: modules, index: map[branch]int{}, replays: replay.NewNode(),
		code: map[replay.Function]code{}, mpi: map[*module]*mpiCode{},
	}
}

// add returns the index of a stack, given innermost first, whose outermost caller is root.
func (t *Tree) add(places []place, root int) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	limit := maxStacks
	if root == profile.Folded {
		limit *= 2
	}
	stack := root
	for i := len(places) - 1; i >= 0; i-- {
		b := branch{stack, places[i]}
		var known bool
		if stack, known = t.index[b]; known {
			continue
		}
		if len(t.branches) >= limit {
			return profile.Folded
		}
		stack = len(t.branches)
		t.index[b], t.branches = stack, append(t.branches, b)
	}
	return stack
}

// export adds the new stacks to a node's tables.
func (t *Tree) export(tables *intercept.Tables) {
	t.mutex.Lock()
	added := t.branches[len(tables.Node.Stacks):]
	t.mutex.Unlock()
	for _, b := range added {
		var file profile.Module
		if b.module != nil {
			file = b.module.describe()
		}
		tables.Node.Stacks = append(tables.Node.Stacks, profile.Stack{Caller: b.caller, Location: tables.Location(file, b.address)})
	}
}

// Name gives frames to the node's new locations: those of stacks and of MPI call sites.
// It also marks the modules and locations that are MPI's own code.
func (t *Tree) Name(node *profile.Node) {
	for ; t.named < len(node.Locations); t.named++ {
		l := &node.Locations[t.named]
		if l.Module == profile.None {
			nameGPUWait(l)
			continue
		}
		file := &node.Modules[l.Module]
		m := t.modules.named(*file)
		var problem error
		if l.Frames, problem = m.framesAt(l.Address); problem != nil {
			file.Problem = problem.Error()
		}
		mpi := t.mpiCodeOf(m)
		file.MPI, l.MPIFunction = mpi.kind, mpi.functionAt(l.Address)
	}
	t.findStrippedMPI(node)
}
