package waits

import (
	"cmp"
	"slices"
	"sort"
	"strings"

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
		r.findHiddenHolds()
	}
	for i, meeting := range m.meetings {
		a.findMeetingHolds(meeting, uint64(i))
	}
	a.findAccessHolds(m.windows)
	for _, r := range a.ranks {
		for i := range r.events {
			if e := &r.events[i]; e.call != nil && e.call.event == e && (e.call.matched > 0 || len(e.call.holds) > 0 || e.chance == 1) {
				if e.call.matched == 0 { // no other calls may stand in for a long one
					e.noteMatch(e.chance)
				}
				a.calls = append(a.calls, e.call)
			}
		}
	}
	slices.SortFunc(a.calls, func(a, b *call) int { return cmp.Compare(a.exit, b.exit) })
}

// kindOf names the waiting in an event.
func kindOf(e *event) Kind {
	switch f := e.function(); {
	case e.Kind == profile.Finalize:
		return Finalize
	case Polls(f.Name):
		return Polling
	case f.Kind == "one-sided":
		return OneSided
	case f.Kind == "completion":
		return Request
	}
	return cmp.Or(map[profile.EventKind]Kind{
		profile.Send: LateReceiver, profile.Receive: LateSender, profile.FromRoot: LateRoot, profile.ToRoot: EarlyReduce,
	}[e.Kind], Collective)
}

// Polls reports whether an MPI function returns at once and says whether something has happened.
func Polls(name string) bool {
	switch name {
	case "MPI_Test", "MPI_Testall", "MPI_Testany", "MPI_Testsome", "MPI_Iprobe", "MPI_Improbe", "MPI_Win_test", "MPI_Parrived":
		return true
	}
	return strings.HasPrefix(name, "MPI_Request_get_status")
}

// findAccessHolds finds what ended a long lock, unlock or flush: the target's
// coming into MPI, or another rank's giving up the lock.
func (a *analysis) findAccessHolds(windows map[route][]*event) {
	begun := map[profile.Rank][]*event{}
	for target := range windows {
		begun[target.to] = nil
	}
	for _, r := range a.ranks {
		if _, wanted := begun[r.Rank]; wanted {
			for i := range r.events {
				begun[r.Rank] = append(begun[r.Rank], &r.events[i])
			}
			sortByEntry(begun[r.Rank])
		}
	}
	for target, events := range windows {
		unlocks := slices.DeleteFunc(slices.Clone(events), func(e *event) bool { return e.function().Name != "MPI_Win_unlock" })
		sortByEntry(unlocks)
		for _, own := range events {
			if !own.Ends {
				continue
			}
			own.noteMatch(own.chance)
			for _, candidates := range [][]*event{enteredBy(unlocks, own.exit), enteredBy(begun[target.to], own.exit)} {
				if n := len(candidates); n > 0 && candidates[n-1].rank != own.rank && released(own, candidates[n-1]) {
					holdUp(hold{own: own, late: candidates[n-1], from: own.entry, until: candidates[n-1].entry, chance: own.chance})
					break
				}
			}
		}
	}
}
