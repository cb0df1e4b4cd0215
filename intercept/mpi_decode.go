//go:build linux

package intercept

import (
	"slices"
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// These constants of the two packages must be equal.
var (
	_ = [1]struct{}{}[layout.EventSend^profile.Send|layout.EventReceive^profile.Receive|layout.EventAll^profile.All|
		layout.EventFromRoot^profile.FromRoot|layout.EventToRoot^profile.ToRoot|layout.EventLoose^profile.Loose|
		layout.EventAccess^profile.Access|layout.EventFinalize^profile.Finalize|layout.EventOther^profile.Other|layout.EventPolls^profile.Polls]
	_ = [1]struct{}{}[layout.FlagBegins^profile.Begins|layout.FlagEnds^profile.Ends|layout.FlagPeeks^profile.Peeks|
		layout.FlagWildcard^profile.Wildcard|layout.FlagSynchronous^profile.Synchronous|layout.FlagFailed^profile.Failed|
		layout.FlagSlept^profile.Slept|layout.FlagAlone^profile.Alone|layout.FlagPreempted^profile.Preempted]
	_ = [1]struct{}{}[layout.TagPosted^profile.TagPosted|(layout.TagCompleted^profile.TagCompleted)|(layout.TagNeighbour^profile.TagNeighbour)]
)

// Every kind of slot has one size.
const slotSize = unsafe.Sizeof(layout.Event{})

var _ = [1]struct{}{}[slotSize^unsafe.Sizeof(layout.Detail{})|(slotSize^unsafe.Sizeof(layout.NewComm{}))|(slotSize^unsafe.Sizeof(layout.Edge{}))]

func slotAs[T layout.Detail | layout.NewComm | layout.Edge](slot *layout.Event) *T {
	return (*T)(unsafe.Pointer(slot))
}

// eventState is what the reading of events carries from one batch to the next.
type eventState struct {
	detail      layout.Detail // of the next event
	last        []lastCall    // by thread
	tracedComms commIndexes
}

// lastCall is a thread's latest call that had an event.
type lastCall struct {
	site        uint64
	entry, exit ticks
	from        ticks // the entry that its events were given
}

// decoder turns the slots of one batch into events.
type decoder struct {
	*eventState
	*snapshot
	trace  *profile.Trace
	tables *Tables
	gaps   []time.Duration // before each event of the batch
	places [256]codePlace
	// functions is how many the library knows.
	functions int
}

// codePlace caches the indexes of a function and a site.
type codePlace struct {
	address        uint64
	number         uint16
	function, site int32
}

// at converts a reading of the rank's clock.
func (d *decoder) at(t ticks) time.Duration { return d.between(d.InitEnd, t) }

func (d *decoder) placeOf(key *layout.Key) *codePlace {
	place := &d.places[(key.Site+key.Site>>layout.AddressBits)%uint64(len(d.places))]
	if place.address != key.Site || place.number != key.Function+1 {
		*place = codePlace{key.Site, key.Function + 1, int32(d.tables.Function(int(key.Function))), int32(d.site(d.tables, key.Site, key.Function))}
	}
	return place
}

// isPossible guards against a program that has written over its records.
func (d *decoder) isPossible(raw *layout.Event) bool {
	key := &raw.Key
	return raw.Kind >= layout.EventSend && raw.Kind <= layout.EventPolls && raw.Entry <= raw.Exit && raw.Exit >= d.InitEnd &&
		int(key.Function) < d.functions && int(key.Thread) < len(d.threads) && int(key.Region) < max(len(d.regions), 1) &&
		(raw.Kind >= layout.EventOther || int(key.Comm) < len(d.comms) && key.Peer >= layout.PeerFolded && key.Peer < max(d.Size, 1))
}

// event converts all but what depends on the events before.
func (d *decoder) event(e *profile.Event, raw *layout.Event, entry ticks) {
	place := d.placeOf(&raw.Key)
	*e = profile.Event{} // a literal with fields would be built elsewhere and copied, which is slow
	e.Kind, e.Flags = profile.EventKind(raw.Kind), profile.EventFlags(raw.Flags)
	e.Thread, e.Region = int32(raw.Key.Thread), int32(raw.Key.Region)
	e.Function, e.Site = place.function, place.site
	e.Comm, e.SizeClass, e.Peer = profile.None, profile.None, profile.PeerNone
	e.Entry = d.at(entry)
	e.Duration = max(d.at(raw.Exit)-e.Entry, 0)
	if e.Has(profile.Alone) {
		e.Weight = 1
	}
	if e.Kind == profile.Polls {
		e.Count = raw.Count
	}
	if e.Kind >= profile.Other {
		return
	}
	e.Comm = d.tracedComms.indexOf(raw.Key.Comm, d.comms, d.trace)
	e.Peer, e.Tag = profile.Rank(raw.Key.Peer), raw.Tag
	e.Sequence, e.TagSum, e.Request = raw.Sequence, raw.TagSum, raw.Request
	if e.Kind != profile.Receive && raw.Key.Size <= 64 {
		e.SizeClass = int32(raw.Key.Size)
	}
	if e.Kind == profile.Receive && (!e.Has(profile.Ends) || e.Flags&(profile.Failed|profile.Unfinished) != 0) {
		e.Tag = max(e.Tag, profile.AnyTag) // libraries differ in its value
	}
}

// addEvent appends the event in a slot.
func (d *decoder) addEvent(events []profile.Event, raw *layout.Event) []profile.Event {
	detail := d.detail
	d.detail.Kind = 0
	if !d.isPossible(raw) {
		return events
	}
	last := &d.last[raw.Key.Thread]
	same := raw.Entry == last.entry && raw.Exit == last.exit && raw.Key.Site == last.site
	var gap time.Duration
	if !same {
		// A call that a callback made has come before the call around it, which is left the rest of its time.
		from := max(raw.Entry, last.exit)
		gap = d.duration(from - max(last.exit, min(d.InitEnd, from)))
		*last = lastCall{raw.Key.Site, raw.Entry, raw.Exit, from}
	}
	events = slices.Grow(events, 1)[:len(events)+1]
	d.gaps = append(d.gaps, gap)
	e := &events[len(events)-1]
	d.event(e, raw, last.from)
	if same {
		e.Flags |= profile.SameCall
	}
	if detail.Kind != 0 {
		d.addDetail(e, &detail)
	}
	if detail.Kind != 0 && detail.OffSince != 0 {
		d.spreadOffCPU(events, &detail)
	}
	return events
}

func offCPUFlags(raw uint16) profile.EventFlags {
	return profile.EventFlags(raw) & (profile.Slept | profile.Preempted)
}

func (d *decoder) addDetail(e *profile.Event, detail *layout.Detail) {
	e.Between = min(d.duration(detail.Between), e.Duration)
	e.Lead = d.duration(detail.Lead)
	e.LeadMPI = min(d.duration(detail.LeadMPI), e.Lead)
	if detail.OffSince == 0 {
		e.OffCPU = d.duration(detail.OffCPU)
	}
	if e.Between > 0 {
		e.OffCPU = min(e.OffCPU, e.Between)
	}
	if e.OffCPU > 0 {
		e.Flags |= offCPUFlags(detail.Flags)
	}
}

// spreadOffCPU divides time off the CPU among the thread's gaps since the kernel was last asked, by their lengths.
// After a long gap there is only that one.
func (d *decoder) spreadOffCPU(events []profile.Event, detail *layout.Detail) {
	since, thread := d.at(detail.OffSince), events[len(events)-1].Thread
	gapAt := func(i int) time.Duration {
		if events[i].Thread != thread || events[i].Kind == profile.Polls {
			return 0
		}
		return max(min(d.gaps[i], events[i].Entry-since), 0)
	}
	first, total := len(events), time.Duration(0)
	for first > 0 && events[first-1].Exit() > since {
		first--
		total += gapAt(first)
		if events[first].Thread == thread && events[first].Entry-d.gaps[first] <= since {
			break
		}
	}
	share := min(float64(d.duration(detail.OffCPU))/float64(max(total, 1)), 1)
	for i := first; i < len(events); i++ {
		part := time.Duration(share * float64(gapAt(i)))
		if part > 0 {
			events[i].OffCPU = min(events[i].OffCPU+part, d.gaps[i])
			events[i].Flags |= offCPUFlags(detail.Flags)
		}
	}
}
