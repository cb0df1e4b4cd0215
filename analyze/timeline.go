package analyze

import (
	"math"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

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

// bins is time in bins of one width.
type bins struct {
	width   float64
	seconds []float64
}

// spread adds seconds evenly from one time to another. What lies beyond the end goes to the last bin.
func (b bins) spread(from, to, seconds float64) {
	last := len(b.seconds) - 1
	binOf := func(t float64) int { return int(min(t/b.width, float64(last))) }
	for i := binOf(from); i < binOf(to); i++ {
		part := seconds * (float64(i+1)*b.width - from) / (to - from)
		b.seconds[i], seconds, from = b.seconds[i]+part, seconds-part, float64(i+1)*b.width
	}
	b.seconds[binOf(to)] += seconds
}

func timelineOf(p *profile.Process, width time.Duration, w *waiting) *report.Timeline {
	if p.Timeline == nil || len(p.Timeline.MPI) == 0 {
		return nil
	}
	own, t := p.Timeline.Width.Seconds(), &report.Timeline{BinSeconds: width.Seconds()}
	wall := min(p.Wall.Seconds(), own*float64(len(p.Timeline.MPI)))
	count := max(int(math.Ceil(wall/t.BinSeconds)), 1)
	all := make([]float64, 3*count)
	mpi, waited := bins{t.BinSeconds, all[:count:count]}, bins{t.BinSeconds, all[count : 2*count : 2*count]}
	if t.ComputeSeconds, t.MPISeconds = all[2*count:], mpi.seconds; p.Trace != nil {
		t.WaitingSeconds = waited.seconds
	}
	for i, d := range p.Timeline.MPI {
		mpi.spread(min(float64(i)*own, wall), min(float64(i+1)*own, wall), d.Seconds())
	}
	for _, wait := range w.of(p) {
		// A wait that stands for others stands for those around it.
		entry, reach := wait.Event.Entry.Seconds(), max(wait.Seconds-wait.Length, 0)
		waited.spread(max(entry-reach, 0), entry+wait.Length+reach, inMPI(wait))
	}
	t.GPUSeconds = gpuBins(p, t.BinSeconds, count)
	nanos := func(seconds float64) float64 { return math.Round(max(seconds, 0)*1e9) / 1e9 }
	for i := range count {
		length := min(t.BinSeconds, wall-float64(i)*t.BinSeconds)
		inside := min(mpi.seconds[i], length)
		t.ComputeSeconds[i], mpi.seconds[i], waited.seconds[i] = nanos(length-inside), nanos(inside), nanos(min(waited.seconds[i], inside))
	}
	return t
}
