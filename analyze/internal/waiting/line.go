package waiting

import (
	"cmp"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// place is a line of source in some function.
type place struct {
	function, file string
	line           int
}

// mostOf returns the place with the most time, if that is over a share of a total.
func mostOf(seconds map[place]float64, share, total float64) (top place, found bool) {
	inOrder := func(a, b place) int {
		return cmp.Or(cmp.Compare(a.function, b.function), cmp.Compare(a.file, b.file), a.line-b.line)
	}
	for _, top := range stats.TopKeys(seconds, 1, inOrder) {
		return top, total > 0 && seconds[top] > share*total
	}
	return top, false
}

// whereabouts divides the time of an own function by its line, by what it has called, and by the innermost of the libraries' lines.
type whereabouts struct {
	lines, through, inLibrary map[place]float64
	total                     float64
}

func (w *whereabouts) add(function string, p *profile.Process, tables *view.Reader, factor float64) {
	own := tables.FunctionsOf(p.Node).Own
	for s := range view.Activities(p, &tables.Reader) {
		f, seconds := own.Of(s.Stack), factor*s.CPU.Seconds()
		if f.Function != function {
			continue
		}
		w.total += seconds
		w.lines[place{"", f.File, f.Line}] += seconds
		if f.Entry != nil && f.Entry.Standing > frames.Runtime {
			w.through[place{function: own.Through(f)}] += seconds
		}
		if f.Deepest != nil {
			w.inLibrary[place{f.Deepest.Function, f.Deepest.File, f.Deepest.Line}] += seconds
		}
	}
}

// findLine gives a culprit the line of its function in which its whole run most exceeds an ordinary rank's, and the library that has most of that.
func (x *explainer) findLine(c *report.Culprit, p *profile.Process, tables *view.Reader) {
	const half, nearlyAll = 0.5, 0.8
	w := whereabouts{map[place]float64{}, map[place]float64{}, map[place]float64{}, 0}
	w.add(*c.Function, p, tables, 1)
	// A rank that is late only at times may not exceed in all. Then only a line that is nearly the whole function must hold the delay.
	leastOfLine, most := nearlyAll, nearlyAll
	if usual := x.ordinary[0].narrowed; usual != p && *c.FunctionSeconds-*c.MedianFunctionSeconds > half**c.FunctionShare*c.Extra.Seconds() {
		w.add(*c.Function, usual, tables, -1)
		leastOfLine, most = 0, half
	}
	if top, found := mostOf(w.lines, leastOfLine, w.total); found && top.line > 0 {
		c.File, c.Line = &top.file, &top.line
	}
	if top, found := mostOf(w.through, most, w.total); found {
		c.Through = top.function
	}
	if top, found := mostOf(w.inLibrary, most, w.total); found && c.Through != "" && top.function != c.Through {
		c.InLibrary = &report.Origin{Caller: &top.function, File: &top.file, Line: &top.line}
	}
}
