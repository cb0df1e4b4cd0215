package waiting

import (
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Spread adds a rank's waiting within MPI to the bins of its timeline. It is given the MPI time of the same bins.
//
// A wait that was kept lies where it happened. The waiting that is only estimated goes to the MPI time that no kept call accounts for.
func (w *Analysis) Spread(p *profile.Process, waited, mpi stats.Bins) {
	r := w.rankOf(p)
	if len(r.waits) == 0 {
		return
	}
	g := w.graph
	kept := stats.Bins{Width: mpi.Width}
	if !g.Complete {
		kept.Seconds = make([]float64, len(mpi.Seconds))
	}
	for _, line := range g.Lines[r.firstLine:r.endLine] {
		for id := line.First; id < line.End && !line.Listens; id++ {
			c := &g.Calls[id]
			entry := max(c.Entry-line.Start, 0).Seconds()
			inside, outside := waitedIn(c)
			if inside > 0 {
				waited.Spread(entry, entry+inside+outside, inside)
			}
			if !g.Complete && !c.Has(graph.Finalize) {
				kept.Spread(entry, entry+(c.Exit-c.Entry).Seconds(), (c.Exit - c.Entry - c.Between).Seconds())
			}
		}
	}
	if g.Complete {
		return
	}
	var estimated, unaccounted float64
	for i := range r.waits {
		if !r.waits[i].Listening {
			estimated += r.waits[i].scaledSeconds
		}
	}
	for i, seconds := range mpi.Seconds {
		unaccounted += max(seconds-kept.Seconds[i], 0)
	}
	share := min(max(estimated, 0)/max(unaccounted, 1e-12), 1)
	for i, seconds := range mpi.Seconds {
		waited.Seconds[i] += share * max(seconds-kept.Seconds[i], 0)
	}
}

// OnFiles returns a rank's time in MPI-IO that is no waiting, in bins like those of its MPI time. It is nil if there is none, or not every call was kept.
func (w *Analysis) OnFiles(p *profile.Process, mpi stats.Bins) []float64 {
	r := w.rankOf(p)
	if r.firstLine == r.endLine || !w.graph.Complete {
		return nil
	}
	onFiles := stats.Bins{Width: mpi.Width}
	for _, line := range w.graph.Lines[r.firstLine:r.endLine] {
		add := func(s profile.Span) {
			if onFiles.Seconds == nil {
				onFiles.Seconds = make([]float64, len(mpi.Seconds))
			}
			onFiles.Spread(max(s.From-line.Start, 0).Seconds(), max(s.To-line.Start, 0).Seconds(), s.Length().Seconds())
		}
		for _, span := range line.OwnFileCalls {
			add(span)
		}
		for id := line.First; id < line.End && !line.Listens; id++ {
			if c := &w.graph.Calls[id]; view.IsOnFile(p.Node, int(c.Function)) {
				add(profile.Span{From: c.Ready, To: c.Exit})
			}
		}
	}
	return onFiles.Seconds
}
