// Package timeline divides each rank's run into bins of computing, MPI and waiting.
package timeline

import (
	"math"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the Timeline of each rank, which is of its whole run in any view.
var Source = source.Source{Figures: describeTimelines}

func describeTimelines(r *report.Report, scope *source.Scope) {
	width := binWidth(scope.View.Job)
	parallel.For(len(scope.Ranks), func(i int) {
		r.Ranks[i].Timeline = timelineOf(scope.View.Original[scope.Ranks[i].Rank], width, scope.Waiting)
	})
}

// mostBins is what the ranks keep, and a little more for rounding.
const mostBins = 130

// binWidth returns the width that fits every rank's timeline.
func binWidth(job *profile.Job) (width time.Duration) {
	for _, p := range job.Ranks {
		if t := p.Timeline; t != nil {
			width = max(width, t.Width, time.Duration(float64(t.Width)*float64(len(t.MPI))/mostBins))
		}
	}
	return width
}

func timelineOf(p *profile.Process, width time.Duration, w *waiting.Analysis) *report.Timeline {
	if p.Timeline == nil || len(p.Timeline.MPI) == 0 {
		return nil
	}
	own, t := p.Timeline.Width.Seconds(), &report.Timeline{BinSeconds: width.Seconds()}
	wall := min(p.Wall.Seconds(), own*float64(len(p.Timeline.MPI)))
	count := max(int(math.Ceil(wall/t.BinSeconds)), 1)
	all := make([]float64, 3*count)
	mpi, waited := stats.Bins{Width: t.BinSeconds, Seconds: all[:count:count]}, stats.Bins{Width: t.BinSeconds, Seconds: all[count : 2*count : 2*count]}
	t.ComputeSeconds, t.MPISeconds = all[2*count:], mpi.Seconds
	if p.Trace != nil {
		t.WaitingSeconds = waited.Seconds
	}
	for i, d := range p.Timeline.MPI {
		mpi.Spread(min(float64(i)*own, wall), min(float64(i+1)*own, wall), d.Seconds())
	}
	w.Spread(p, waited, mpi)
	t.FileSeconds = w.OnFiles(p, mpi)
	nanos := func(seconds float64) float64 { return math.Round(max(seconds, 0)*1e9) / 1e9 }
	for i := range count {
		length := min(t.BinSeconds, wall-float64(i)*t.BinSeconds)
		inside := min(mpi.Seconds[i], length)
		t.ComputeSeconds[i], mpi.Seconds[i] = nanos(length-inside), nanos(inside)
		waited.Seconds[i] = nanos(min(waited.Seconds[i], inside))
		if t.FileSeconds != nil {
			t.FileSeconds[i] = nanos(min(t.FileSeconds[i], inside-waited.Seconds[i]))
		}
	}
	return t
}
