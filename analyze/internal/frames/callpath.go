package frames

import (
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// CallPath is the way to a call of an MPI function.
type CallPath struct {
	// Site has the user's own frame in the place of the one that made the call.
	Site
	// Through is what that frame has called, or "" if it has called MPI itself.
	Through string
	// names holds the functions, outermost first, each followed by a NUL. The first ownCount end with the own frame.
	names    string
	ownCount int
	// Partial says that there are further callers.
	Partial bool
}

// CallPathOf takes indexes of the node's Functions and Locations. The runtime's frames are left out, unless they have made the call.
func CallPathOf(node *profile.Node, function, location int) CallPath {
	steps, root := AppendSteps(nil, node, location), profile.Truncated
	if path := node.Locations[location].Path; path > 0 {
		steps, root = StepsOf(node, node.Paths, path-1)
	}
	own := OwnStep(steps)
	c := CallPath{Site: siteAt(node, function, steps[own].Location, steps[own].Frame), Partial: root != profile.None}
	var names strings.Builder
	entry := -1
	for i, step := range steps {
		if i > own && step.Standing > Runtime && entry < 0 {
			entry = i
		}
		if step.Standing > Runtime || i == len(steps)-1 && len(node.Locations[location].Frames) == 1 || i == own {
			names.WriteString(step.Function + "\x00")
		}
		if i == own {
			c.ownCount = strings.Count(names.String(), "\x00")
		}
	}
	if entry >= 0 {
		c.Through = EntryName(node, steps[entry])
	}
	c.names = names.String()
	return c
}

// Names returns the functions on the way, outermost first.
func (c CallPath) Names() []string {
	names := strings.Split(c.names, "\x00")
	return names[:len(names)-1]
}

// Origin describes it for a report, with only the user's part of the way.
func (c CallPath) Origin() report.Origin {
	o := report.Origin{Through: c.Through, Path: c.Names()[:c.ownCount]}
	o.Caller, o.File, o.Line = c.Position()
	return o
}
