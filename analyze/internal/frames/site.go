package frames

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Site is a call of an MPI function in the code. Unrolling and inlining copy a
// call, so where its line is known its address is left out.
type Site struct {
	Function, Module string
	Caller           profile.Frame
	Address          uint64
}

// SiteOf takes indexes of the node's Functions and Locations.
func SiteOf(node *profile.Node, function, location int) Site {
	return siteAt(node, function, location, WithoutHeaders(At(node, location))[0])
}

func siteAt(node *profile.Node, function, location int, caller profile.Frame) Site {
	l := &node.Locations[location]
	key := Site{Function: node.Functions[function].Name, Module: ModuleOf(node, location)}
	if len(l.Frames) > 0 {
		key.Caller = profile.Frame{Function: caller.Function, File: caller.File, Line: caller.Line}
	}
	if key.Caller.Line <= 0 {
		key.Address = l.Address
	}
	return key
}

// Position returns the caller, file and line, each nil if it is not known.
func (s Site) Position() (caller, file *string, line *int) {
	if s.Caller.Function != "" {
		caller = &s.Caller.Function
	}
	if s.Caller.Line > 0 {
		file, line = &s.Caller.File, &s.Caller.Line
	}
	return caller, file, line
}

// NodeSite is a site by its indexes on one node, which is quicker to look up.
type NodeSite struct {
	Node               *profile.Node
	Function, Location int32
}
