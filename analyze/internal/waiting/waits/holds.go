package waits

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// hold is a stretch of a call in which it could not return, for lack of another rank.
type hold struct {
	// late is the other rank's event. In a stall it is only one like it, or nil.
	own, late   *event
	from, until float64
	chance      float64
	stall       bool
	early       float64 // by how much the late rank came before its event
	// typical is the compute time of the late rank's like, if the hold itself tells it.
	typical *float64

	// The scaled waiting that goes back to the late rank's excess, and to the waits in its window.
	direct, upstream float64
	excess           float64
	window           window
	// spare is by what factor those waits were longer than the lateness that they explain.
	spare float64
}

func (h *hold) came() float64 { return h.late.entry - h.early }

// holdUp notes a hold, unless it is within the clocks' error.
func holdUp(h hold) {
	if h.until = min(h.until, h.own.exit); h.until > h.from && (h.stall || h.came()-h.own.entry > blur(h.own, h.late)) {
		h.own.call.holds = append(h.own.call.holds, h)
	}
}

func (e *event) noteMatch(chance float64) { e.call.matched = max(e.call.matched, chance) }

// released reports whether a call returned so soon after another rank's came that it was
// waiting for that. It is asked where MPI leaves open who depends on whom.
func released(own, late *event) bool {
	return late.entry <= own.exit+blur(own, late) && own.exit-late.entry <= late.entry-own.entry
}

func sortByEntry(events []*event) {
	slices.SortFunc(events, func(a, b *event) int { return cmp.Compare(a.entry, b.entry) })
}

// enteredBy returns the events, which are in the order of their entries, that had begun by a time.
func enteredBy(events []*event, t float64) []*event {
	return events[:sort.Search(len(events), func(i int) bool { return events[i].entry > t })]
}

func (a *analysis) findHolds(m *matches) {
	for _, c := range m.channels {
		c.findHolds()
	}
	for _, r := range a.ranks {
		findHiddenHolds(r.events)
	}
	for i, meeting := range m.meetings {
		a.prepare(meeting)
		lots := rand.New(rand.NewPCG(uint64(i), 0))
		for _, own := range meeting.end {
			meeting.findHolds(own, lots)
		}
	}
	a.findAccessHolds(m.windows)
	for _, r := range a.ranks {
		a.calls = appendMatched(a.calls, r.events)
	}
	slices.SortFunc(a.calls, func(a, b *call) int { return cmp.Compare(a.exit, b.exit) })
}

// appendMatched adds the calls of some events that were matched or sure to be kept.
func appendMatched(calls []*call, events []event) []*call {
	for i := range events {
		if e := &events[i]; e.call != nil && e.call.event == e && (e.call.matched > 0 || len(e.call.holds) > 0 || e.chance == 1) {
			if e.call.matched == 0 { // no other calls may stand in for a long one
				e.noteMatch(e.chance)
				e.call.lone = len(e.call.holds) == 0
			}
			calls = append(calls, e.call)
		}
	}
	return calls
}

// kindOf names the waiting in an event.
func kindOf(e *event) Kind {
	switch f := e.function(); {
	case e.Kind == profile.Finalize:
		return Finalize
	case e.traits().Has(calls.Polls):
		return Polling
	case calls.Kind(f.Kind) == calls.OneSided:
		return OneSided
	case calls.Kind(f.Kind) == calls.Completion:
		return Request
	}
	switch e.Kind {
	case profile.Send:
		return LateReceiver
	case profile.Receive:
		return LateSender
	case profile.FromRoot:
		return LateRoot
	case profile.ToRoot:
		return EarlyReduce
	default:
		return Collective
	}
}

func (a *analysis) findAccessHolds(windows map[route][]*event) {
	for target, events := range windows {
		var begun []*event
		if r := a.byRank[target.to]; r != nil {
			for i := range r.events {
				begun = append(begun, &r.events[i])
			}
		}
		eachAccess(events, begun, holdAccess)
	}
}

// eachAccess finds what ended each lock, unlock or flush at a target that has begun some events: the
// target's coming into MPI, or another rank's giving up the lock. That is nil if it was neither.
func eachAccess(accesses, begun []*event, visit func(own, late *event)) {
	unlocks := slices.DeleteFunc(slices.Clone(accesses), func(e *event) bool { return !e.traits().Has(calls.Unlocks) })
	sortByEntry(unlocks)
	sortByEntry(begun)
	for _, own := range accesses {
		if !own.Ends {
			continue
		}
		var late *event
		for _, candidates := range [][]*event{enteredBy(unlocks, own.exit), enteredBy(begun, own.exit)} {
			if n := len(candidates); late == nil && n > 0 && candidates[n-1].rank != own.rank && released(own, candidates[n-1]) {
				late = candidates[n-1]
			}
		}
		visit(own, late)
	}
}

func holdAccess(own, late *event) {
	if own.noteMatch(own.chance); late != nil {
		holdUp(hold{own: own, late: late, from: own.entry, until: late.entry, chance: own.chance})
	}
}
