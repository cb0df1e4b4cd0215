package work

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// wholeRun consults the samples of the whole run. The windows of a wide job hold too few to say what one slow rank does.
type wholeRun struct {
	g      *graph.Graph
	paths  *pathTable
	tables profile.Reader
	// typical is the samples of some lines around the median compute time, and typicalLines their number.
	typical      tally
	typicalLines int
}

func (r *wholeRun) add(to *tally, line *graph.Line) {
	for s := range line.Work(&r.tables) {
		to.add(r.paths.of(line.Process.Node, s.Stack), s.CPU, int(min(s.Count, 1<<31)))
	}
}

func (r *wholeRun) findTypical() {
	var lines []*graph.Line
	for i := range r.g.Lines {
		if !r.g.Lines[i].Listens {
			lines = append(lines, &r.g.Lines[i])
		}
	}
	slices.SortStableFunc(lines, func(a, b *graph.Line) int {
		return cmp.Compare(a.Process.Wall-a.Process.MPI, b.Process.Wall-b.Process.MPI)
	})
	half := (len(lines) + 1) / 2
	for _, line := range lines[half-min(max(half/2, 1), fewLines, half) : half] {
		r.add(&r.typical, line)
		r.typicalLines++
	}
}

// withExcess gives the excess of a pool's gaps to the paths in which its few lines spend more of the run than typical lines do.
// The usual mix fills a part of their time. It returns false if no path stands out, or the pool is too small to matter.
func (r *wholeRun) withExcess(p *pool, usual mix, part float64) (mix, bool) {
	var kept float64
	for _, window := range r.g.Windows {
		kept += window.Length().Seconds()
	}
	if r.g.Complete || len(p.lines) > fewLines || (1-part)*p.running.Seconds() < 0.02*kept*float64(len(p.lines)) {
		return mix{}, false
	}
	if r.typicalLines == 0 {
		r.findTypical()
	}
	var own tally
	for _, line := range p.lines {
		r.add(&own, &r.g.Lines[line])
	}
	grown := map[PathID]float64{}
	for _, path := range slices.Sorted(maps.Keys(own.byPath)) {
		typical := r.typical.byPath[path] * float64(len(p.lines)) / float64(max(r.typicalLines, 1))
		count, expected := own.count(path), max(typical/own.seconds*float64(own.samples), 0.5)
		if count > expected && deviance(count, expected) > convincing {
			grown[path] = count - expected
		}
	}
	if len(grown) == 0 {
		return mix{}, false
	}
	amounts := usual.amounts(part)
	for _, s := range mixOf(grown, 0).shares {
		amounts[s.path] += s.share * (1 - part)
	}
	return mixOf(amounts, own.samples), true
}
