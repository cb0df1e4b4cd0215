package topdown

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Listing is the time of one function by line.
type Listing struct {
	Function string
	Times
	Files []ListedFile
	// Unplaced is the part whose line is not known.
	Unplaced Times
}

// ListedFile is a file with lines of the function.
type ListedFile struct {
	Path string
	// FirstLine is where the function is declared, or 0.
	FirstLine int
	Lines     map[int]*Times
}

// List takes a function's name as a user may type it.
func List(ranks []*profile.Process, name string) (*Listing, error) {
	known := map[string]bool{}
	eachStack(ranks, func(s *stack) {
		for _, step := range s.steps {
			known[step.Function] = known[step.Function] || step.Location != profile.None
		}
	})
	function, err := frames.FindName(name, known, funcname.IsNamed)
	if err != nil {
		return nil, err
	}
	if !known[function] {
		return nil, fmt.Errorf("%s is no function of the program; `gprof-mpi report --tree` shows who calls it", function)
	}
	l, indexes := &Listing{Function: function}, map[string]int{}
	eachStack(ranks, func(s *stack) {
		for i, step := range slices.Backward(s.steps) {
			if step.Function != function {
				continue
			}
			l.Add(s.timesAt(i))
			if step.Line <= 0 {
				l.Unplaced.Add(s.timesAt(i))
				return
			}
			index := stats.IndexOf(&l.Files, indexes, step.File, ListedFile{Path: step.File, Lines: map[int]*Times{}})
			file := &l.Files[index]
			if step.Declared.File == step.File {
				file.FirstLine = step.Declared.Line
			}
			stats.At(file.Lines, step.Line).Add(s.timesAt(i))
			return // a recursive function counts once, where it was last
		}
	})
	if l.Files == nil {
		return nil, fmt.Errorf("no line of %s is known; compile it with -g, which does not slow it, and run it again", function)
	}
	return l, nil
}
