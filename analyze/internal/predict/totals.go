package predict

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
)

// workOf returns a line's time outside MPI in the whole run, with its independent MPI-IO, which is measured whatever the trace kept.
// Only a rank's last thread is known to live for as long as the rank, so any other gets 0.
func workOf(g *graph.Graph, line *graph.Line) time.Duration {
	if line.First == line.End || !endsRank(&g.Calls[line.End-1]) {
		return 0
	}
	p := line.Process
	if !line.Shared && line.Thread < len(p.Threads) && p.Threads[line.Thread].MPITime > 0 {
		return max(p.Wall-min(p.Threads[line.Thread].MPITime, p.MPI)+p.OwnMPIIO(), 0)
	}
	return max(p.Wall-p.MPI+p.OwnMPIIO(), 0)
}

// savedOnLines estimates what some savings in the graph's gaps add up to on each line, in the whole run.
// All long gaps are in the graph, so they count once. The others stand for the rest of the line's work.
func (r *Replayer) savedOnLines(saving func(id graph.CallID, recorded time.Duration) time.Duration) []time.Duration {
	g := r.g
	saved := make([]time.Duration, len(g.Lines))
	for i := range g.Lines {
		line := &g.Lines[i]
		var long, longSaved, short, shortSaved, countedTo time.Duration
		for id := line.First; id < line.End; id++ {
			c, work := &g.Calls[id], g.WorkBefore(id)
			switch {
			case work == 0:
			case len(g.Windows) == 0:
				longSaved += scaled(saving(id, work), g.Lead(id).Weight)
			case work >= g.LongFrom:
				// The leads of calls in different lanes overlap.
				fresh := max(c.Entry-countedTo, 0)
				long, longSaved, countedTo = long+min(work, fresh), longSaved+min(saving(id, work), fresh), c.Entry
			case !c.Has(graph.Alone):
				short, shortSaved = short+work, shortSaved+saving(id, work)
			}
		}
		whole := workOf(g, line)
		saved[i] = min(longSaved+scaled(shortSaved, ratioOf(max(whole-long, short), short)), whole)
	}
	return saved
}

// savedBy is savedOnLines for a change, unless that says it itself.
func (r *Replayer) savedBy(c Change) []time.Duration {
	if c.Saved != nil {
		return c.Saved
	}
	return r.savedOnLines(func(id graph.CallID, recorded time.Duration) time.Duration { return recorded - c.work(id, recorded) })
}

// SavingAtLeast returns the change that takes no less off each line's work than is known from its totals. Windows may miss most of that.
func (r *Replayer) SavingAtLeast(c Change, least func(line int) time.Duration) Change {
	if r.g.Complete {
		return c
	}
	c.Saved = slices.Clone(r.savedBy(c))
	for line, work := range r.works() {
		c.Saved[line] = max(c.Saved[line], min(least(line), work))
	}
	return c
}
