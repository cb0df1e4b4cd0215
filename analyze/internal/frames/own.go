package frames

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// OwnFrame is the user's own frame of a stack.
type OwnFrame struct {
	// Step is the zero value if the stack lies wholly in the runtime.
	*Step
	// Entry is the frame that it has called, or nil if it is the innermost.
	Entry *Step
	// Deepest is the innermost frame of a library beyond it whose line is known, or nil.
	Deepest *Step
}

// OwnFrames finds the own frames of a node's stacks, each once. It is for one goroutine.
type OwnFrames struct {
	node    *profile.Node
	steps   [][]Step // by location
	byStack []OwnFrame
}

// NewOwnFrames does no work yet.
func NewOwnFrames(node *profile.Node) *OwnFrames {
	return &OwnFrames{node, make([][]Step, len(node.Locations)), make([]OwnFrame, len(node.Stacks))}
}

var noStep Step

// Of takes an index of the node's Stacks, or a root.
func (o *OwnFrames) Of(stack int) OwnFrame {
	if stack < 0 {
		return OwnFrame{Step: &noStep}
	}
	if known := o.byStack[stack]; known.Step != nil {
		return known
	}
	own, steps := o.Of(o.node.Stacks[stack].Caller), o.StepsAt(o.node.Stacks[stack].Location)
	for i := range steps {
		step := &steps[i]
		if step.Standing.Replaces(own.Standing) {
			own = OwnFrame{Step: step}
			continue
		}
		if own.Entry == nil || own.Entry.Standing == Runtime && step.Standing > Runtime {
			own.Entry = step
		}
		if step.Standing > Runtime && step.Line > 0 {
			own.Deepest = step
		}
	}
	o.byStack[stack] = own
	return own
}

// StepsAt returns the frames at a location, outermost first.
func (o *OwnFrames) StepsAt(location int) []Step {
	if o.steps[location] == nil {
		o.steps[location] = AppendSteps(nil, o.node, location)
	}
	return o.steps[location]
}

// Through returns the name of the own frame's Entry, or "".
func (o *OwnFrames) Through(own OwnFrame) string {
	if own.Entry == nil {
		return ""
	}
	return EntryName(o.node, *own.Entry)
}
