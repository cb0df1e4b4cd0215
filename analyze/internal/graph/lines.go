package graph

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// readRanks fills the graph with the lines and calls of all ranks.
func (b *builder) readRanks(progress func(done, total int)) {
	b.Calls = make([]Call, 0, min(b.eventsToDecode(), 2*b.plan.expected)+2*len(b.ranks))
	b.Lines = make([]Line, 0, len(b.ranks))
	var damaged []profile.Span
	done := 0
	parallel.InOrder(len(b.ranks), func(rd *reader, i int) *reader {
		rd.read(&b.ranks[i], &b.plan)
		return rd
	}, func(rd *reader) {
		b.adopt(rd, int32(done))
		damaged = append(damaged, rd.damaged...)
		done++
		if progress != nil && done%1024 == 0 {
			progress(done, len(b.ranks))
		}
	})
	if len(damaged) > 0 {
		b.Windows, b.Complete = subtract(b.Windows, unite(damaged)), false
	}
}

// read gives a rank its operations, and leaves its lines and calls in the reader.
func (rd *reader) read(r *rank, p *plan) {
	rd.readEvents(r, p, profile.None)
	if rd.threadsTakeTurns() {
		rd.readEvents(r, p, rd.mainThread())
	}
	rd.close()
	rd.sortCalls()
	rd.findLines()
	rd.lines[rd.mainLine].OwnFileCalls = rd.ownFileCalls
	team := rd.readSamples()
	rd.judgePolls()
	rd.findListeners()
	rd.adoptWaits(team)
	rd.joinRequests()
	r.operations, r.lanes = rd.groupByLane()
	r.longFrom = r.Trace.Threshold
	if rd.skipped || r.longFrom == 0 {
		r.longFrom = max(r.longFrom, p.longFrom)
	}
}

// adopt appends what a reader holds to the graph.
func (b *builder) adopt(rd *reader, index int32) {
	r, base := rd.rank, CallID(len(b.Calls))
	r.firstLine = int32(len(b.Lines))
	r.mainLine, r.endLine = r.firstLine+int32(rd.mainLine), r.firstLine+int32(len(rd.lines))
	for _, line := range rd.lines {
		for id := line.First; id < line.End; id++ {
			rd.calls[id].Line = int32(len(b.Lines))
		}
		line.First, line.End = line.First+base, line.End+base
		b.Lines, b.rankOfLine = append(b.Lines, line), append(b.rankOfLine, index)
	}
	b.Calls = append(b.Calls, rd.calls...)
	for _, lead := range rd.leads {
		lead.call += base
		b.leads = append(b.leads, lead)
	}
	for i := range r.operations {
		op := &r.operations[i]
		if op.begin != NoCall {
			op.begin += base
		}
		if op.end != NoCall {
			op.end += base
		}
	}
}

// close sees to it that the rank has one last call, which is its Finalize or else a Closing.
func (rd *reader) close() {
	r := rd.rank
	finalize := -1
	for i := range rd.calls {
		if rd.calls[i].Has(Finalize) {
			rd.calls[i].Flags &^= Finalize
			finalize = i
		}
	}
	last := Call{Entry: r.life.To, Line: rd.mainThread(), Function: profile.None, Site: profile.Folded, Comm: profile.None, Flags: Closing}
	if finalize >= 0 {
		rd.calls[finalize].Flags |= Finalize
		return
	}
	thread := &rd.threads[last.Line]
	if !thread.known || thread.held || !covers(r.whole, thread.last.Exit, r.life.To) {
		last.Flags |= AfterUnknown
	}
	if thread.held && covers(r.whole, thread.last.Exit, r.life.To) {
		thread.last.Flags |= Alone | AfterUnknown | Unmatched
		rd.calls = append(rd.calls, thread.last)
		last.Flags &^= AfterUnknown
	}
	for i := range rd.calls {
		if rd.calls[i].Line == last.Line {
			last.Entry, last.Region = max(last.Entry, rd.calls[i].Exit), rd.calls[i].Region
		}
	}
	last.Exit = last.Entry
	if !overlaps(rd.plan.windows, last.Entry, last.Exit) {
		last.Flags |= Alone
	}
	rd.calls = append(rd.calls, last)
}

// mainThread returns the process's first thread if that calls MPI, and else the one that does so most.
func (rd *reader) mainThread() (main int32) {
	threads := rd.rank.Threads
	for i, t := range threads {
		if t.Main && t.MPICalls > 0 {
			return int32(i)
		}
		if t.MPICalls > threads[main].MPICalls {
			main = int32(i)
		}
	}
	return main
}

func compareCalls(a, b *Call) int {
	const last = Finalize | Closing
	if a.Line != b.Line || (a.Flags|b.Flags)&last != 0 {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Flags&last, b.Flags&last))
	}
	return cmp.Compare(a.Entry, b.Entry)
}

// sortCalls puts the calls in the order of their threads, and then of time.
func (rd *reader) sortCalls() {
	sorted := true
	for i := 1; i < len(rd.calls) && sorted; i++ {
		sorted = compareCalls(&rd.calls[i-1], &rd.calls[i]) <= 0
	}
	if sorted {
		return
	}
	order := make([]CallID, len(rd.calls))
	for i := range order {
		order[i] = CallID(i)
	}
	slices.SortFunc(order, func(a, b CallID) int {
		if byTime := compareCalls(&rd.calls[a], &rd.calls[b]); byTime != 0 {
			return byTime
		}
		return cmp.Compare(a, b)
	})
	calls := resized(rd.spareCalls, len(order))
	rd.newIDs = resized(rd.newIDs, len(order))
	for place, id := range order {
		calls[place], rd.newIDs[id] = rd.calls[id], CallID(place)
	}
	rd.calls, rd.spareCalls = calls, rd.calls
	rd.renumber()
}

// resized returns a list of n elements that uses the room of another. What they hold is not defined.
func resized[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

// renumber replaces each CallID by the one that newIDs gives. Of calls that have become one, the first keeps its lead.
func (rd *reader) renumber() {
	for i := range rd.operations {
		op := &rd.operations[i]
		if op.begin != NoCall {
			op.begin = rd.newIDs[op.begin]
		}
		if op.end != NoCall {
			op.end = rd.newIDs[op.end]
		}
	}
	for i := range rd.leads {
		rd.leads[i].call = rd.newIDs[rd.leads[i].call]
	}
	slices.SortStableFunc(rd.leads, func(a, b leadOfCall) int { return cmp.Compare(a.call, b.call) })
	rd.leads = slices.CompactFunc(rd.leads, func(a, b leadOfCall) bool { return a.call == b.call })
}

// findLines makes a line of each thread's calls, which rounding or damage may have made overlap.
func (rd *reader) findLines() {
	rd.lines = rd.lines[:0]
	var lastExit time.Duration
	for i := range rd.calls {
		c := &rd.calls[i]
		if i == 0 || c.Line != rd.calls[i-1].Line {
			rd.lines = append(rd.lines, Line{
				Process: rd.rank.Process, Thread: int(c.Line), Shared: c.Line == rd.sharedThread, First: CallID(i), Start: rd.rank.life.From,
			})
			lastExit = 0
		}
		c.Entry = max(c.Entry, lastExit)
		c.Exit = max(c.Exit, c.Entry)
		c.Between, lastExit = min(c.Between, c.Exit-c.Entry), c.Exit
		rd.lines[len(rd.lines)-1].End = CallID(i + 1)
		if c.Flags&(Finalize|Closing) != 0 {
			rd.mainLine = len(rd.lines) - 1
		}
	}
	// Nothing says when the other threads began.
	for i, line := range rd.lines {
		if i != rd.mainLine {
			rd.calls[line.First].Flags |= AfterUnknown
		}
	}
}

// gapOf is Graph.Gap for the calls in the reader.
func (rd *reader) gapOf(line *Line, id CallID) profile.Span {
	c := &rd.calls[id]
	switch {
	case c.Has(AfterUnknown):
		return profile.Span{From: c.Entry, To: c.Entry}
	case id == line.First:
		return profile.Span{From: min(line.Start, c.Entry), To: c.Entry}
	}
	return profile.Span{From: rd.calls[id-1].Exit, To: c.Entry}
}
