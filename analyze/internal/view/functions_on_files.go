package view

import (
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// IsOnFile reports whether one of a node's functions is of MPI-IO. A negative index is none.
func IsOnFile(node *profile.Node, function int) bool {
	return function >= 0 && calls.Kind(node.Functions[function].Kind) == calls.IO
}
