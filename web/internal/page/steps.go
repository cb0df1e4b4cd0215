package page

import (
	"fmt"
	"iter"
	"math"

	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Lanes is the rows of a timeline.
type Lanes struct {
	// Chosen says which ranks it shows.
	Chosen func(rank int) bool
	// Ranks that agree after a Shift to the right share a row.
	Shift int
	// Threads gives each thread that calls MPI a row. Otherwise the leading one stands for its rank.
	Threads bool
}

const (
	mostServedCalls = 200_000
	mostLanes       = 128
	stepsInSpan     = 768
)

// Steps divides a span of the timeline into equal steps.
type Steps struct {
	Count int             `json:"count"`
	Rows  Pooled[stepRow] `json:"rows"`
}

// stepRow has its times in thousandths of a step. Known is the time that lies in whole stretches, within the ranks' lives.
type stepRow struct {
	Bin                                                  rankBin
	Thread, Step                                         id
	Known, Waiting, Transfer, File, Unfinished, Critical sum
}

// The indexes of a stepRow's values.
const (
	known = iota
	waiting
	transfer
	onFile
	neverReturned
	critical
	stepValues
)

// Detail returns the calls of the ranks that have rows of their own, unless they are too many, and steps if that is not all.
func (t *Tracer) Detail(span profile.Span, lanes Lanes) (*Detail, error) {
	piece := t.trace.Piece(span, lanes.Chosen)
	alone := func(rank int) bool { return lanes.Chosen(rank) && (lanes.Shift == 0 || t.unpooled[int32(rank)]) }
	rows, calls := map[[2]int]bool{}, 0
	for _, line := range piece.Lines {
		rows[[2]int{line.Rank >> lanes.Shift, line.Thread * bit(lanes.Threads)}] = true
		if alone(line.Rank) {
			calls += line.CallCount
		}
	}
	if len(rows) > mostLanes {
		return nil, fmt.Errorf("these ranks make %d rows, and %d are the most; choose fewer, or a larger shift", len(rows), mostLanes)
	}
	fits := calls <= mostServedCalls
	single := t.trace.Piece(span, func(rank int) bool { return fits && alone(rank) })
	detail := t.detailOf(withoutSamples(single), single.Whole, func(*trace.Call) bool { return true })
	if len(single.Lines) < len(piece.Lines) {
		detail.Steps = t.stepsOf(piece, lanes)
	}
	return detail, nil
}

// withoutSamples hides them, since a server adds them up itself.
func withoutSamples(piece *trace.Piece) *trace.Piece {
	bare := *piece
	bare.Source = noSamples{piece.Source}
	return &bare
}

type noSamples struct{ trace.Source }

func (noSamples) Samples(int) iter.Seq[trace.Sample] { return func(func(trace.Sample) bool) {} }

func (t *Tracer) stepsOf(piece *trace.Piece, lanes Lanes) *Steps {
	steps := &Steps{Count: stepsInSpan, Rows: newPooled[stepRow](t.pooling, math.MaxInt)}
	steps.Rows.shift = lanes.Shift
	// The lines are added up here first, which is much quicker than in the table.
	type lane struct{ bin, thread int32 }
	var order []key
	sums := map[lane]*stepSums{}
	for i, line := range piece.Lines {
		if !lanes.Threads && !line.Leads {
			continue
		}
		l := lane{steps.Rows.binOf(int32(line.Rank)), 0}
		if lanes.Threads {
			l.thread = t.threadNumber(line)
		}
		if sums[l] == nil {
			sums[l] = &stepSums{span: piece.Span}
			order = append(order, key{l.bin, l.thread})
		}
		sums[l].addLine(piece, i)
	}
	for _, k := range order {
		for step, shares := range sums[lane{k[0], k[1]}].shares {
			var v values
			for i, share := range shares {
				v[i] = math.Round(1000 * share)
			}
			if v[known] > 0 {
				steps.Rows.merge(key{k[0], k[1], int32(step)}, &v)
			}
		}
	}
	return steps
}

// stepSums holds shares of each step, summed over some lines.
type stepSums struct {
	span   profile.Span
	shares [stepsInSpan][stepValues]float64
}

func (s *stepSums) addLine(piece *trace.Piece, line int) {
	whole := trace.Within(piece.Whole, piece.Lines[line].Life)
	s.spread(known, whole, piece.Span)
	for c := range piece.Calls(line) {
		if c.Unfinished {
			s.spread(neverReturned, whole, profile.Span{From: c.Entry, To: c.Exit})
			continue
		}
		s.spread(waiting, whole, profile.Span{From: c.Entry, To: c.Ready})
		rest := transfer
		if piece.Names.Sites[c.Site].OnFile {
			rest = onFile
		}
		s.spread(rest, whole, profile.Span{From: c.Ready, To: c.Exit})
	}
	for _, stretch := range piece.Critical(line) {
		s.spread(critical, whole, stretch)
	}
}

// spread adds the parts of a span that lie in the whole stretches to the steps.
func (s *stepSums) spread(value int, whole []profile.Span, span profile.Span) {
	if span.Length() <= 0 {
		return
	}
	perNanosecond := stepsInSpan / float64(s.span.Length())
	for part := range trace.EachWithin(whole, span) {
		from, to := float64(part.From-s.span.From)*perNanosecond, float64(part.To-s.span.From)*perNanosecond
		for step := int(from); step < stepsInSpan && float64(step) < to; step++ {
			s.shares[step][value] += min(to, float64(step+1)) - max(from, float64(step))
		}
	}
}
