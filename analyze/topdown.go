package analyze

import "github.com/gprof-mpi/gprof-mpi/analyze/internal/topdown"

// The types of Tree and List.
type (
	// Times has the seconds Self, Called and MPI, and their Total.
	Times = topdown.Times
	// Branch has a Function, its hottest File and Line, its Times and its Callees.
	Branch = topdown.Branch
	// Listing has a Function, its Times and its Files.
	Listing = topdown.Listing
	// ListedFile has a Path, and the Times of its Lines.
	ListedFile = topdown.ListedFile
)

// Tree returns the root of the report's time by call path. That is empty if the report has no Detail.
func (r *Report) Tree() *Branch { return topdown.Tree(r.processes()) }

// List returns the time of a function by line. Its name may be shortened, if that fits one function.
func (r *Report) List(function string) (*Listing, error) {
	if r.Detail == nil {
		return nil, ErrNoDetail
	}
	return topdown.List(r.processes(), function)
}
