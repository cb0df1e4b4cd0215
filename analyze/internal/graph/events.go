package graph

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// reader turns the events of one rank after another into calls. Until they join the graph,
// a CallID indexes calls, and a call's Line is its thread.
type reader struct {
	profile.Reader
	rank *rank
	plan *plan

	calls      []Call
	operations []operation
	leads      []leadOfCall
	lines      []Line
	mainLine   int
	damaged    []profile.Span
	// ownFileCalls holds those that have become part of the gaps.
	ownFileCalls []profile.Span
	// skipped says that the plan left out some of the rank's calls.
	skipped                        bool
	eventsInWindows, eventsOutside int

	// sharedThread is None unless all calls go to the line of that thread. lastThread has then made the latest.
	sharedThread, lastThread int32

	threads []threadState
	history laneHistory
	// Room that is used again for each rank.
	chunks     []int
	newIDs     []CallID
	spareCalls []Call
	samples    []profile.Moment
	// waits holds the samples of the states that are timed, until they join their lines.
	waits []profile.Moment
	laneScratch
}

// threadState is what is known of a thread's last call.
type threadState struct {
	// known says that no call is missing between it and the next event. At first there is none, and last.Exit is the end of init.
	known bool
	// held says that last is a call that has not been kept.
	held bool
	last Call
	// These tell of the gaps before the calls on files that have been left out since.
	offCPU   time.Duration
	offFlags profile.EventFlags
}

// readEvents decodes the chunks that the plan wants, and keeps the calls that it wants.
func (rd *reader) readEvents(r *rank, p *plan, sharedThread int32) {
	rd.ownFileCalls = nil
	rd.rank, rd.plan, rd.sharedThread, rd.lastThread = r, p, sharedThread, sharedThread
	rd.calls, rd.operations, rd.leads, rd.damaged = rd.calls[:0], rd.operations[:0], rd.leads[:0], rd.damaged[:0]
	rd.skipped, rd.eventsInWindows, rd.eventsOutside = false, 0, 0
	rd.threads = rd.threads[:0]
	for range max(len(r.Threads), 1) {
		rd.threads = append(rd.threads, threadState{known: true, last: Call{Exit: r.life.From}})
	}
	rd.history.restart(r.life.From)
	rd.chunks = p.chunksOf(rd.chunks[:0], r)
	rd.reserve()
	chosen, missed := rd.chunks, false
	for i := range r.Trace.Chunks {
		c := &r.Trace.Chunks[i]
		if len(chosen) == 0 || chosen[0] != i {
			missed = missed || c.Events > c.Alone
			rd.skipped = rd.skipped || c.Events > 0
			continue
		}
		chosen = chosen[1:]
		events, _, err := rd.Chunk(r.Process, i)
		if err != nil {
			rd.damaged, missed = append(rd.damaged, r.clock.Span(c.Span)), true
			continue
		}
		if missed && c.Alone == 0 {
			clear(rd.threads)
			rd.history.restart(r.clock.Time(c.Span.From))
			missed = false
		}
		rd.addEvents(events)
	}
	if missed {
		clear(rd.threads)
	}
}

// reserve makes room for the events that the heads promise, since growing step by step would copy them many times.
func (rd *reader) reserve() {
	const mostReserved = allEventsUpTo // a head may be forged
	events := 1
	for _, i := range rd.chunks {
		c := &rd.rank.Trace.Chunks[i]
		span := rd.rank.clock.Span(c.Span)
		if overlaps(rd.plan.windows, span.From, span.To) {
			events = min(events+c.Events, mostReserved)
		}
	}
	rd.calls, rd.operations = slices.Grow(rd.calls, events), slices.Grow(rd.operations, events)
}

func (rd *reader) addEvents(events []profile.Event) {
	for len(events) > 0 {
		n := 1
		for n < len(events) && events[n].Has(profile.SameCall) && events[n].Thread == events[0].Thread {
			n++
		}
		switch e := &events[0]; {
		case e.Has(profile.Alone):
			rd.addAlone(events[:n])
		case n == 1 && rd.isOwnFileCall(e):
			rd.ownFileCalls = append(rd.ownFileCalls, rd.rank.clock.Span(profile.Span{From: e.Entry, To: e.Exit()}))
			thread := &rd.threads[e.Thread]
			thread.offCPU, thread.offFlags = thread.offCPU+e.OffCPU, thread.offFlags|e.Flags&(profile.Slept|profile.Preempted)
		default:
			thread := &rd.threads[e.Thread]
			e.OffCPU, e.Flags = e.OffCPU+thread.offCPU, e.Flags|thread.offFlags
			thread.offCPU, thread.offFlags = 0, 0
			rd.addWhole(events[:n])
		}
		events = events[n:]
	}
}

// isOwnFileCall tells a call of MPI-IO that is to be part of a gap. Results of earlier releases have no samples of those.
func (rd *reader) isOwnFileCall(e *profile.Event) bool {
	r := rd.rank
	if rd.plan.fileCalls || r.functions[e.Function].kind != calls.IO || e.Has(profile.Unfinished) || r.Threads[e.Thread].Life == nil {
		return false
	}
	known := e.Comm >= 0 && int(e.Comm) < len(r.Trace.Communicators)
	return e.Kind == profile.Other || known && r.Trace.Communicators[e.Comm].Size == 1
}

// callOf returns the call that an event is the first of.
func (rd *reader) callOf(e *profile.Event) Call {
	c := Call{
		Entry: rd.rank.clock.Time(e.Entry), Exit: rd.rank.clock.Time(e.Exit()), OffCPU: e.OffCPU, Between: e.Between,
		Line: e.Thread, Function: e.Function, Site: e.Site, Comm: e.Comm, Region: e.Region, Count: max(e.Count, 1),
	}
	if e.Has(profile.Slept) {
		c.Flags |= Slept
	}
	if e.Has(profile.Preempted) {
		c.Flags |= preempted
	}
	if e.Has(profile.Unfinished) {
		c.Flags |= Unfinished
	}
	switch e.Kind {
	case profile.Polls:
		c.Flags |= Gathered // unless they prove to be a Loop
	case profile.Finalize:
		c.Flags, c.Exit = c.Flags&^Unfinished|Finalize, c.Entry
	default:
		// A sampled trace has its loops of polls merged already. One that spins spends much of its time in MPI.
		if c.Between > 0 {
			c.Flags |= Loop
		}
		if c.Between > e.Duration-e.Duration/10 {
			c.Flags |= Dozed
		}
	}
	if rd.sharedThread != profile.None {
		rd.takeTurn(&c)
	}
	return c
}

// addWhole takes the events of a call that lies in one of the rank's whole stretches.
func (rd *reader) addWhole(events []profile.Event) {
	c := rd.callOf(&events[0])
	thread := &rd.threads[c.Line]
	gapFrom := min(thread.last.Exit, c.Entry)
	knownGap := thread.known && covers(rd.rank.whole, gapFrom, c.Entry)
	if !knownGap {
		gapFrom = c.Entry
	}
	inWindow := overlaps(rd.plan.windows, c.Entry, c.Exit)
	gapInWindow := knownGap && overlaps(rd.plan.windows, gapFrom, c.Entry)
	var lead Lead
	long := false
	if rd.plan.longFrom > 0 {
		lead, long = rd.history.add(rd.plan, &c, gapFrom, events)
	}
	if !inWindow && !gapInWindow && !long && c.Flags&(Finalize|Unfinished) == 0 {
		*thread = threadState{known: true, held: true, last: c}
		rd.skipped = true
		return
	}
	// The call before tells where the gap began.
	if thread.held && knownGap && (gapInWindow || c.Entry-gapFrom >= rd.plan.longFrom/2) {
		thread.last.Flags |= Alone | AfterUnknown | Unmatched
		rd.calls = append(rd.calls, thread.last)
		rd.eventsOutside++
	} else if thread.held || !knownGap {
		c.Flags |= AfterUnknown
	}
	thread.known, thread.held, thread.last.Exit = true, false, c.Exit
	if inWindow {
		rd.eventsInWindows += len(events)
	} else {
		c.Flags |= Alone
		if long || c.Flags&(Finalize|Unfinished) != 0 {
			lead.Weight = 1
			rd.history.setOffCPU(&c)
		}
		rd.leads = append(rd.leads, leadOfCall{lead, CallID(len(rd.calls))})
		rd.eventsOutside += len(events)
	}
	rd.keep(&c, events)
}

// addAlone takes the events of a call that the trace holds as Alone.
func (rd *reader) addAlone(events []profile.Event) {
	c := rd.callOf(&events[0])
	c.Flags |= Alone | AfterUnknown
	// The call was kept with the best chance that any of its events had.
	longest, weight := &events[0], events[0].Weight
	for i := range events {
		weight = min(weight, events[i].Weight)
		if events[i].Lead > longest.Lead {
			longest = &events[i]
		}
	}
	span := profile.Span{From: rd.rank.clock.Time(max(longest.Entry-longest.Lead, 0)), To: c.Entry}
	endsLongCall := overlaps(rd.plan.longCalls, c.Entry, c.Entry)
	wanted := rd.plan.keepsAlone || c.Exit-c.Entry >= rd.plan.longFrom || endsLongCall && span.Length() >= rd.plan.longFrom/2
	inFocus := endsLongCall || rd.plan.focus.Overlaps(profile.Span{From: span.From, To: c.Exit})
	if (!wanted || !inFocus) && c.Flags&(Finalize|Unfinished) == 0 {
		rd.skipped = true
		return
	}
	lead := Lead{Span: span, MPI: min(longest.LeadMPI, span.Length()), Weight: float64(max(weight, 1))}
	rd.leads = append(rd.leads, leadOfCall{lead, CallID(len(rd.calls))})
	rd.eventsOutside += len(events)
	rd.keep(&c, events)
}

func (rd *reader) keep(c *Call, events []profile.Event) {
	id := CallID(len(rd.calls))
	for i := range events {
		e := &events[i]
		if e.Kind <= profile.Access && e.Comm >= 0 && int(e.Comm) < len(rd.rank.Trace.Communicators) {
			rd.operations = append(rd.operations, operationOf(e, id, rd.rank.functions[e.Function]))
			c.Flags |= communicates
		}
	}
	rd.calls = append(rd.calls, *c)
}
