package topdown

import (
	"cmp"
	"path"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Branch is a function as one chain of callers reaches it.
type Branch struct {
	Function string
	// File and Line are those of its line with most time, or nil.
	File *string
	Line *int
	Times
	Callees []*Branch // the largest first

	byName map[string]*Branch
	lines  map[profile.Frame]float64
}

// Tree returns a root without a function. The runtime's frames are left out, but for the one that the program's time ends in.
// Consecutive frames of one name are one, and so are those of a library that have none.
func Tree(ranks []*profile.Process) *Branch {
	root := &Branch{}
	eachStack(ranks, func(s *stack) {
		s.steps = shownSteps(s)
		at := root
		root.Add(s.timesAt(-1))
		for i, step := range s.steps {
			at = at.callee(step.Function)
			at.Add(s.timesAt(i))
			if step.Line > 0 {
				at.lines[profile.Frame{File: step.File, Line: step.Line}] += s.seconds
			}
		}
	})
	root.finish()
	return root
}

func shownSteps(s *stack) (shown []frames.Step) {
	end := len(s.steps)
	for end > 1 && s.steps[end-1].Standing == frames.Runtime && s.steps[end-2].Standing == frames.Runtime {
		end--
	}
	if end == 1 { // it lies wholly in the runtime
		return s.steps[len(s.steps)-1:]
	}
	for i, step := range s.steps[:end] {
		if step.Standing == frames.Runtime && i < end-1 {
			continue
		}
		if step.Standing < frames.Own && frames.IsUnnamed(step.Function) && frames.ModuleOf(s.node, step.Location) != "" {
			step.Function = "[" + path.Base(frames.EntryName(s.node, step)) + "]"
		}
		if len(shown) > 0 && shown[len(shown)-1].Function == step.Function {
			shown = shown[:len(shown)-1]
		}
		shown = append(shown, step)
	}
	return shown
}

func (b *Branch) callee(function string) *Branch {
	if b.byName == nil {
		b.byName = map[string]*Branch{}
	}
	return stats.Cached(b.byName, function, func() *Branch {
		b.Callees = append(b.Callees, &Branch{Function: function, lines: map[profile.Frame]float64{}})
		return b.Callees[len(b.Callees)-1]
	})
}

func (b *Branch) finish() {
	for _, top := range stats.TopKeys(b.lines, 1, func(x, y profile.Frame) int { return cmp.Or(cmp.Compare(x.File, y.File), x.Line-y.Line) }) {
		b.File, b.Line = &top.File, &top.Line
	}
	slices.SortFunc(b.Callees, func(x, y *Branch) int { return stats.LongestFirst(x.Total(), y.Total(), x.Function, y.Function) })
	for _, callee := range b.Callees {
		callee.finish()
	}
}
