package hotspots

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// describeRank gives a rank, and each of its threads, the functions in which it spent most time.
func (sums *sampleSums) describeRank(r *report.Rank, code *frames.NodeFunctions, samples profile.Samples) {
	r.Hotspots = sums.hottest(code, samples)
	ofThread := func(a, b profile.Sample) int { return a.Thread - b.Thread }
	if !slices.IsSortedFunc(samples, ofThread) {
		samples = slices.SortedStableFunc(slices.Values(samples), ofThread)
	}
	for rest := samples; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Thread == rest[0].Thread {
			n++
		}
		own := r.Hotspots
		if n < len(samples) {
			own = sums.hottest(code, rest[:n])
		}
		if len(own) > 0 {
			r.Threads[rest[0].Thread].Hotspots = own
		}
		rest = rest[n:]
	}
}

func (sums *sampleSums) hottest(code *frames.NodeFunctions, samples profile.Samples) []report.Share {
	sums.own.Reset(len(code.List))
	for i := range samples {
		if s := &samples[i]; s.Function == profile.None {
			sums.own.Add(code.FirstNamed[code.Innermost(s.Stack)], s.CPU.Seconds())
		}
	}
	list := make([]report.Share, 0, min(len(sums.own.Numbers), mostRankHotspots))
	for _, number := range sums.own.Numbers {
		s, at := report.Share{Function: code.List[number].Name, Seconds: sums.own.Seconds[number]}, len(list)
		for at > 0 && stats.LongestFirst(s.Seconds, list[at-1].Seconds, s.Function, list[at-1].Function) < 0 {
			at--
		}
		if at < mostRankHotspots {
			list = slices.Insert(list[:min(len(list), mostRankHotspots-1)], at, s)
		}
	}
	return list
}
