package page

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// SpanSums is the page's tables for a span of the run. A server adds them up here, and a file's script in ui/model/span-sums.js.
type SpanSums struct {
	// KeptSeconds is how much of the span has every call in the trace, and CountedSeconds how much of that is in these sums.
	KeptSeconds    float64 `json:"kept_seconds"`
	CountedSeconds float64 `json:"counted_seconds"`

	// Ranks has the times of each rank's leading thread.
	Ranks   Columns[spanRankRow] `json:"ranks"`
	Sites   []breakdown.Site     `json:"sites"`
	Calls   Pooled[spanCallRow]  `json:"calls"`
	Tree    Tree                 `json:"tree"`
	Lines   []line               `json:"lines"`
	Samples Pooled[sampleRow]    `json:"samples"`
}

type spanRankRow struct {
	Rank                                      int
	Compute, Waiting, Transfer, File, Polling float64
}

type spanCallRow struct {
	Bin                     rankBin
	Thread, Site            id
	Calls, Seconds, Waiting sum
}

// Sums adds up the whole stretches of a span.
func (t *Tracer) Sums(span profile.Span) *SpanSums {
	piece := t.trace.Piece(span, nil)
	counted := trace.Overlap(piece.Whole, piece.Span)
	sums := &SpanSums{
		KeptSeconds: (counted + trace.Overlap(piece.Unread, piece.Span)).Seconds(), CountedSeconds: counted.Seconds(),
		Calls: newPooled[spanCallRow](t.pooling, maxCallRows), Samples: newPooled[sampleRow](t.pooling, maxSampleRows),
	}
	names := newSampleNames(piece.Names, selfSecondsOf(piece, piece.Whole), &sums.Tree, &sums.Lines)
	for i, line := range piece.Lines {
		rank, thread := int32(line.Rank), t.threadNumber(line)
		whole := trace.Within(piece.Whole, line.Life)
		bySite := sumCalls(piece.Calls(i), whole)
		var all callSum
		var onFiles float64
		for _, site := range slices.Sorted(maps.Keys(bySite)) {
			sum := bySite[site]
			sums.Calls.add(key{rank, thread, int32(site)}, values{float64(sum.calls), sum.seconds, sum.waiting})
			all.seconds += sum.seconds
			all.waiting += sum.waiting
			all.polling += sum.polling
			if piece.Names.Sites[site].OnFile {
				onFiles += max(sum.seconds-sum.waiting, 0)
			}
		}
		if line.Leads {
			compute := trace.Overlap(whole, piece.Span).Seconds() - all.seconds
			sums.Ranks = append(sums.Ranks, spanRankRow{line.Rank, max(compute, 0), all.waiting, max(all.seconds-all.waiting-onFiles, 0), onFiles, all.polling})
		}
		for s := range samplesIn(piece, i, piece.Whole) {
			frame, sourceLine := names.of(s.Frame, s.Line)
			sums.Samples.add(key{rank, thread, 0, frame, sourceLine}, values{s.CPU.Seconds()})
		}
	}
	sums.Sites = slices.Clone(piece.Names.Sites)
	return sums
}

type callSum struct {
	calls            int
	seconds, waiting float64
	// polling is the waiting between polls, which is no part of the others.
	polling float64
}

// sumCalls adds up by site the time that lies in some stretches. A call is counted where it begins.
func sumCalls(calls iter.Seq[*trace.Call], stretches []profile.Span) map[int]callSum {
	bySite := map[int]callSum{}
	for c := range calls {
		inside := func(to time.Duration) float64 {
			return trace.Overlap(stretches, profile.Span{From: c.Entry, To: to}).Seconds()
		}
		seconds, begins := inside(c.Exit), holds(stretches, c.Entry)
		if c.Ends || seconds == 0 && !begins {
			continue
		}
		inMPI := 1 - float64(c.Between)/float64(max(c.Exit-c.Entry, 1))
		sum := bySite[c.Site]
		sum.calls += c.Count * bit(begins)
		sum.seconds += inMPI * seconds
		sum.waiting += inMPI * inside(c.Ready)
		sum.polling += (1 - inMPI) * inside(c.Ready)
		bySite[c.Site] = sum
	}
	return bySite
}
