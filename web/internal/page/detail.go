package page

import (
	"iter"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Detail is the single calls of some ranks in some stretches. A file holds one, and a server gives one for each span that is shown.
type Detail struct {
	// From and To bound what it says anything about, in seconds. Tick is the unit of time in its packed tables.
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Tick float64 `json:"tick"`
	// It has every call of its lines in the Whole stretches. What is neither that nor NotKept was left out.
	Whole   Packed[stretchRow] `json:"whole"`
	NotKept Packed[stretchRow] `json:"not_kept"`

	// Calls, Samples and Critical hold the rows of one line after another, and Peers those of one call after another.
	Lines    Packed[lineRow]        `json:"lines"`
	Calls    Packed[singleCallRow]  `json:"calls"`
	Peers    Packed[peerRow]        `json:"peers"`
	Samples  Packed[timedSampleRow] `json:"samples"`
	Critical Packed[stretchRow]     `json:"critical"`
	// CriticalEstimated is that of the piece. It holds for the Steps too.
	CriticalEstimated bool `json:"critical_estimated"`

	Sites     []breakdown.Site `json:"sites"`
	Kinds     []string         `json:"kinds"`
	Functions []string         `json:"functions"`
	// FunctionKinds has an entry for each of the Functions.
	FunctionKinds []breakdown.Kind `json:"function_kinds"`
	Works         []gapWork        `json:"works"`
	Tree          Tree             `json:"tree"`
	SourceLines   []line           `json:"source_lines"`

	// Steps is given by a server for ranks whose calls are too many.
	Steps *Steps `json:"steps"`
}

// lineRow has the thread's ID, which peers refer to, and its number in the page. The last three count its rows in those tables.
type lineRow struct{ Rank, ID, Thread, Leads, Listens, Start, End, Calls, Samples, Critical int }

// singleCallRow begins Skip after the end of the row before. Site, Kind and Work are indexes, and Peers counts its rows there.
type singleCallRow struct{ Skip, Gap, Waiting, Transfer, Between, Site, Count, Kind, Flags, Work, Peers int }

// The bits of Flags.
const (
	unfinished = 1 << iota
	unmatched
	ends
	inferred
	gathered
)

// peerRow has its Rank and Entry as distances from those of its call.
type peerRow struct{ Role, Rank, ID, Site, Entry int }

// timedSampleRow comes Skip after the one before.
type timedSampleRow struct{ Skip, CPU, Frame, Line int }

// gapWork is what ran in a gap: indexes of Functions, each followed by its share in percent.
type gapWork []int

// workKey has room for all parts of a gap.
type workKey [12]int32

// detailWriter fills in a Detail.
type detailWriter struct {
	*Detail
	piece                    *trace.Piece
	kindIndex, functionIndex map[string]int
	workIndex                map[workKey]int
	parts                    []trace.Part
	peers                    []trace.Peer
}

// detailOf writes the calls of a piece that pass a test, which are at least all that touch the stretches.
func (t *Tracer) detailOf(piece *trace.Piece, stretches []profile.Span, wanted func(*trace.Call) bool) *Detail {
	w := detailWriter{
		Detail: &Detail{From: piece.Span.From.Seconds(), To: piece.Span.To.Seconds(), Tick: profile.Resolution.Seconds()},
		piece:  piece, kindIndex: map[string]int{}, functionIndex: map[string]int{}, workIndex: map[workKey]int{},
	}
	addStretches(&w.Whole, stretches)
	addStretches(&w.NotKept, piece.NotKept)
	names := newSampleNames(piece.Names, selfSecondsOf(piece, stretches), &w.Tree, &w.SourceLines)
	for i, l := range piece.Lines {
		calls := w.addCalls(i, wanted)
		samples := w.addSamples(samplesIn(piece, i, stretches), names)
		var critical []profile.Span
		for _, s := range piece.Critical(i) {
			critical = append(critical, trace.Within(stretches, s)...)
		}
		addStretches(&w.Critical, critical)
		w.Lines.add(l.Rank, l.Thread, int(t.threadNumber(l)), bit(l.Leads), bit(l.Listens), ticks(l.Life.From), ticks(l.Life.To),
			calls, samples, len(critical))
	}
	w.CriticalEstimated = piece.CriticalEstimated()
	w.Sites = slices.Clone(piece.Names.Sites)
	return w.Detail
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// indexIn returns the index of a key, and appends its entry to the list if it is new.
func indexIn[K comparable, T any](list *[]T, indexes map[K]int, key K, entry func() T) int {
	index, known := indexes[key]
	if !known {
		index = len(*list)
		indexes[key] = index
		*list = append(*list, entry())
	}
	return index
}

func (w *detailWriter) addCalls(line int, wanted func(*trace.Call) bool) (count int) {
	end, rank := 0, w.piece.Lines[line].Rank
	for c := range w.piece.Calls(line) {
		if !wanted(c) {
			continue
		}
		w.peers = w.piece.Peers(w.peers[:0], c)
		for _, p := range w.peers {
			w.Peers.add(int(p.Role), p.Rank-rank, p.Thread, p.Site, ticks(p.Entry)-ticks(c.Entry))
		}
		work, isInferred := w.workOf(c)
		kind := indexIn(&w.Kinds, w.kindIndex, c.Kind, func() string { return c.Kind })
		flags := unfinished*bit(c.Unfinished) | unmatched*bit(c.Unmatched) | ends*bit(c.Ends) | inferred*bit(isInferred) | gathered*bit(c.Gathered)
		begin, entry, ready, exit := ticks(c.Gap.From), ticks(c.Entry), ticks(c.Ready), ticks(c.Exit)
		w.Calls.add(begin-end, entry-begin, ready-entry, exit-ready, min(ticks(c.Between), exit-entry), c.Site, c.Count, kind, flags, work, len(w.peers))
		end = exit
		count++
	}
	return count
}

func (w *detailWriter) workOf(c *trace.Call) (index int, isInferred bool) {
	w.parts, isInferred = w.piece.Work(w.parts[:0], c)
	var key workKey
	n := 0
	for _, part := range w.parts {
		percent := int32(math.Round(100 * part.Share))
		if percent > 0 && n < len(key) {
			key[n], key[n+1] = int32(indexIn(&w.Functions, w.functionIndex, part.Function, func() string { return part.Function })), percent
			n += 2
			if len(w.FunctionKinds) < len(w.Functions) {
				w.FunctionKinds = append(w.FunctionKinds, part.Kind)
			}
		}
	}
	index = indexIn(&w.Works, w.workIndex, key, func() gapWork {
		work := make(gapWork, n)
		for i := range work {
			work[i] = int(key[i])
		}
		return work
	})
	return index, isInferred
}

func (w *detailWriter) addSamples(samples iter.Seq[trace.Sample], names *sampleNames) (count int) {
	last := 0
	for s := range samples {
		frame, sourceLine := names.of(s.Frame, s.Line)
		w.Samples.add(ticks(s.At)-last, ticks(s.CPU), int(frame), int(sourceLine))
		last = ticks(s.At)
		count++
	}
	return count
}
