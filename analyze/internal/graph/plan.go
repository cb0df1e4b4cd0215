package graph

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// By default, a job is read whole if it has up to wholeEvents and wholeOfRank for each rank, and at most allEventsUpTo.
	// A million take about a second, for which the user of a small job waits after each run.
	wholeEvents, wholeOfRank, allEventsUpTo = 1 << 20, 4096, 4 << 20
	// Of any other, eventsOfRank are read for each rank, within the two limits.
	eventsOfRank, leastEvents, mostEvents   = 128, 1 << 19, 6 << 20
	mostWindows                             = 32
	mostSamplesOfLeads, leastSamplesOfLeads = 1 << 19, 16
)

// plan says which events to read.
type plan struct {
	fileCalls bool // as in Options
	windows   []profile.Span
	// Outside the windows, a call is read if it takes longFrom or more, or may have ended such a call of another rank.
	longFrom time.Duration
	// longCalls holds the spans of the long calls that the chunks' heads tell of.
	longCalls []profile.Span
	// keepsAlone says that all events that the traces hold as Alone are read.
	keepsAlone bool
	// focus is the time in which long calls are of interest.
	focus profile.Span
	// samplesOfLeads is how many samples outside the windows an ordinary rank keeps, and usualWork is the median rank's time outside MPI.
	samplesOfLeads int
	usualWork      time.Duration
	// shared says which ranks have one line for all threads. If it is nil, their calls decide.
	shared map[profile.Rank]bool
	// expected is about how many events it keeps.
	expected int
}

// choose decides what to read.
func (b *builder) choose(o Options) {
	common := b.commonStretches()
	wanted := common
	b.plan.shared = o.LinesOf.sharedRanks()
	b.plan.focus = profile.Span{From: -forever, To: forever}
	if o.Span != nil {
		b.plan.focus = profile.Span{From: max(o.Span.From, 0), To: min(max(o.Span.To, 0), b.Run.To)}
		margin := b.plan.focus.Length()/8 + 10*time.Microsecond
		wanted = intersect(common, []profile.Span{{From: b.plan.focus.From - margin, To: b.plan.focus.To + margin}})
	}
	fits := min(wholeEvents+wholeOfRank*len(b.ranks), allEventsUpTo)
	budget := min(max(eventsOfRank*len(b.ranks), leastEvents), mostEvents)
	if o.MostEvents > 0 {
		fits, budget = o.MostEvents, o.MostEvents
	}
	b.plan.samplesOfLeads = max(mostSamplesOfLeads/len(b.ranks), leastSamplesOfLeads)
	b.plan.usualWork = time.Duration(view.ComputeTimesOf(b.Job).Median * float64(time.Second))
	whole, alone := b.countEvents(wanted)
	share := 1.0
	if whole+alone > float64(fits) {
		share = min(float64(budget)/max(whole, 1), 1)
	}
	// A trace without whole stretches has nothing else to go by.
	b.plan.keepsAlone = whole+alone <= float64(fits) || alone <= float64(budget)/2 || len(common) == 0
	b.plan.expected = int(min(share*whole+min(alone, float64(fits)), mostEvents))
	b.planWindows(wanted, share, budget)
	b.Complete = covers(b.plan.windows, b.Run.From, b.Run.To) &&
		!slices.ContainsFunc(b.ranks, func(r rank) bool { return !covers(r.whole, b.Run.From, b.Run.To) })
	if b.Complete {
		b.plan.windows = []profile.Span{{From: -forever, To: forever}}
	} else {
		b.planLongCalls(b.leastLongFrom(budget))
		b.keepToBudget(wanted, share, budget, max(fits, budget))
	}
	b.Windows, b.Unread = b.plan.windows, subtract(common, b.plan.windows)
}

// countEvents estimates from the chunks' heads how many events lie in some stretches, and how many Alone ones in the focus.
func (b *builder) countEvents(stretches []profile.Span) (whole, alone float64) {
	if len(stretches) > 0 {
		// A chunk's events lie in whole stretches, so it is enough to cut off what is before the first and after the last.
		stretches = []profile.Span{{From: stretches[0].From, To: stretches[len(stretches)-1].To}}
	}
	b.eachChunk(func(r *rank, c *profile.Chunk) {
		span := r.clock.Span(c.Span)
		switch {
		case c.Alone > 0:
			alone += float64(c.Events) * shareWithin(span, b.plan.focus)
		case len(stretches) > 0:
			whole += float64(c.Events) * shareWithin(span, stretches[0])
		}
	})
	return whole, alone
}

func shareWithin(s, other profile.Span) float64 {
	return float64(max(min(s.To, other.To)-max(s.From, other.From)+1, 0)) / float64(max(s.Length(), 0)+1)
}

func (b *builder) eachChunk(visit func(*rank, *profile.Chunk)) {
	for i := range b.ranks {
		r := &b.ranks[i]
		for j := range r.Trace.Chunks {
			if r.Trace.Chunks[j].Events > 0 {
				visit(r, &r.Trace.Chunks[j])
			}
		}
	}
}

// planWindows makes more windows the more events a rank gets: many see every phase of the run, but long ones hold whole chains of waiting.
func (b *builder) planWindows(wanted []profile.Span, share float64, budget int) {
	b.plan.windows = wanted
	if share < 1 && len(wanted) > 0 {
		parts := int(math.Sqrt(float64(budget)/float64(len(b.ranks))) / 6)
		b.plan.windows = spreadWindows(wanted, share, min(max(parts, 2), mostWindows))
	}
}

// leastLongFrom returns the length from which windows say too little about a call, or else that from which
// the chunks with such calls and gaps can be decoded within the budget.
func (b *builder) leastLongFrom(budget int) time.Duration {
	usualWindow := totalLength(b.plan.windows) / time.Duration(max(len(b.plan.windows), 1))
	least := max(min(usualWindow/2, b.Run.Length()/200), time.Microsecond)
	type candidate struct {
		longest time.Duration
		events  int
	}
	var candidates []candidate
	b.eachChunk(func(r *rank, c *profile.Chunk) {
		span := r.clock.Span(c.Span)
		if c.Alone == 0 && longestIn(c) >= least && b.plan.nearFocus(span, c) && !overlaps(b.plan.windows, span.From, span.To) {
			candidates = append(candidates, candidate{longestIn(c), c.Events})
		}
	})
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.longest, a.longest) })
	// Decoding is cheap beside all that is done with a call that is kept.
	left := max(4*budget, 2*len(b.ranks)*4096)
	for _, c := range candidates {
		left -= c.events
		if left < 0 {
			return c.longest + 1
		}
	}
	return least
}

// longestIn returns the longest wait that a chunk may have had or caused. The gap that causes one may be shorter than it.
func longestIn(c *profile.Chunk) time.Duration { return max(c.Longest.Length(), 2*c.LongestGap) }

func (p *plan) nearFocus(span profile.Span, c *profile.Chunk) bool {
	span.From -= c.LongestGap
	return span.Overlaps(p.focus)
}

func (b *builder) planLongCalls(longFrom time.Duration) {
	var spans []profile.Span
	b.eachChunk(func(r *rank, c *profile.Chunk) {
		span := r.clock.Span(c.Longest)
		if span.Length() >= longFrom && span.Overlaps(b.plan.focus) {
			// What ended the call came in its last part.
			spans = append(spans, profile.Span{From: span.To - longFrom/2, To: span.To + 2*r.clock.Error})
		}
	})
	b.plan.longFrom, b.plan.longCalls = longFrom, unite(spans)
}

// keepToBudget narrows the plan if the heads have misled it: a chunk's events may all lie in a small part of its span.
func (b *builder) keepToBudget(wanted []profile.Span, share float64, budget, limit int) {
	const mostTrials = 12
	if share < 1 {
		limit = budget
	}
	for range mostTrials {
		if b.eventsToDecode() <= 2*limit {
			return
		}
		inWindows, outside := b.tryPlan()
		tooManyInWindows := inWindows > 3*limit/2
		tooManyOutside := outside > max(limit/2, 16*len(b.ranks)) && len(b.plan.windows) > 0
		if !tooManyInWindows && !tooManyOutside {
			return
		}
		if tooManyInWindows {
			share *= float64(limit) / float64(inWindows)
			b.planWindows(wanted, share, budget)
		}
		if tooManyOutside {
			b.planLongCalls(min(2*b.plan.longFrom, forever/2))
		}
	}
}

func (b *builder) eventsToDecode() (events int) {
	var chosen []int
	for i := range b.ranks {
		r := &b.ranks[i]
		chosen = b.plan.chunksOf(chosen[:0], r)
		for _, index := range chosen {
			events += r.Trace.Chunks[index].Events
		}
	}
	return events
}

// tryPlan reads a few ranks, and estimates from them how many events the plan keeps.
func (b *builder) tryPlan() (inWindows, outside int) {
	tried := min(max(len(b.ranks)/16, 1), 32)
	var inside, all atomic.Int64
	parallel.Each(tried, func(rd *reader, i int) {
		// The middles of equal parts avoid rank 0, which is seldom like the others.
		rd.readEvents(&b.ranks[(2*i+1)*len(b.ranks)/(2*tried)], &b.plan, profile.None)
		inside.Add(int64(rd.eventsInWindows))
		all.Add(int64(rd.eventsInWindows + rd.eventsOutside))
	})
	return int(inside.Load()) * len(b.ranks) / tried, int(all.Load()-inside.Load()) * len(b.ranks) / tried
}

// chunksOf appends the indexes of the chunks of events that must be decoded.
func (p *plan) chunksOf(chosen []int, r *rank) []int {
	chunks := r.Trace.Chunks
	var latest time.Duration
	for i := range chunks {
		if chunks[i].Events > 0 {
			latest = max(latest, chunks[i].Span.To)
		}
	}
	previous := -1 // the last chunk of whole stretches
	var previousEnd time.Duration
	for i := range chunks {
		c := &chunks[i]
		if c.Events == 0 {
			continue
		}
		span := r.clock.Span(c.Span)
		wanted := c.Span.To >= min(latest, r.Trace.Covers) || overlaps(p.longCalls, span.From, span.To) ||
			p.nearFocus(span, c) && (longestIn(c) >= p.longFrom || c.Alone > 0 && p.keepsAlone)
		if c.Alone == 0 {
			wanted = wanted || overlaps(p.windows, span.From, span.To)
			// A long gap, or one at the edge of a window, may lie between two chunks.
			gap := profile.Span{From: previousEnd, To: span.From}
			gapWanted := overlaps(p.windows, gap.From, gap.To) || gap.Length() >= p.longFrom/2 && gap.Overlaps(p.focus)
			if previous >= 0 && gapWanted && covers(r.whole, gap.From, gap.To) {
				chosen, wanted = append(chosen, previous), true
			}
			wanted = wanted || previous < 0 && overlaps(p.windows, r.life.From, span.From)
			previous, previousEnd = i, span.To
		}
		if wanted {
			chosen = append(chosen, i)
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}
