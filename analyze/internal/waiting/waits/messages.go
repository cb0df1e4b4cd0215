package waits

import (
	"math"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// eagerClass is the size class up to which no MPI makes a send wait for its receive.
	eagerClass = 10
	// A send that takes longer than this network would is held up by its receiver.
	worstLatency, worstBandwidth = 200e-6, 50e6
)

func (c *channel) findHolds() {
	sortByEntry(c.sender.begin)
	sortByEntry(c.receiver.begin)
	for _, received := range c.receiver.end {
		c.sender.holdUp(received, false)
	}
	for _, sent := range c.sender.end {
		received := c.receiver.begun(sent.number())
		// A small send among other requests has seldom been what kept the call.
		if eager(sent) && !alone(sent) && (received == nil || !released(sent, received)) {
			continue
		}
		slow := tooSlow(sent)
		c.receiver.holdUp(sent, slow)
		if len(sent.call.holds) > 0 || received != nil && received.entry <= sent.exit {
			continue
		}
		// The receive was posted and served in the calls before the one that completes it.
		if received != nil && alone(sent) && !eager(sent) {
			h := hold{own: sent, late: received, from: sent.entry, early: received.Visit.Seconds(), chance: together(sent, received)}
			if h.until = h.came(); slow {
				h.chance = sent.chance
			}
			if h.until <= sent.exit {
				sent.noteMatch(together(sent, received))
				holdUp(h)
				continue
			}
		}
		if slow {
			c.stall(sent)
		}
	}
}

func eager(e *event) bool { return e.SizeClass != profile.None && e.SizeClass <= eagerClass }

func longestTransfer(e *event) float64 {
	return worstLatency + math.Exp2(float64(e.SizeClass))/worstBandwidth
}

// tooSlow reports whether an event took longer than moving its bytes can have.
func tooSlow(e *event) bool {
	return e.SizeClass != profile.None && alone(e) && e.exit-e.entry > longestTransfer(e)
}

// alone reports whether an event's call can have had no other.
func alone(e *event) bool {
	return !e.traits().Has(calls.ManyTransfers)
}

// holdUp finds the events of this side that an event of the other waited for: its own
// message's, and those before it. Each accounts for the time since the one before, which
// is no more than it weighs, so a burst of messages is neither missed nor counted twice.
// A call that is sure to have waited counts by its own chance.
func (s *side) holdUp(own *event, sure bool) {
	partner, last := s.begun(own.number()), own.exit+2*own.blur
	if partner != nil {
		if partner.entry > own.exit+blur(own, partner) {
			return
		}
		own.noteMatch(together(own, partner))
		own.partner, last = partner, partner.entry
	}
	events := enteredBy(s.begin, last)
	for i := len(events) - 1; i >= 0 && events[i].entry > own.entry && events[i].held != own.call; i-- {
		late := events[i]
		chance := together(own, late)
		// Without the message's own event, only these are known to have come before it.
		earlier := partner != nil || late.Tag == own.Tag && late.Sequence < own.Sequence ||
			(late.Tag != own.Tag || late.rank.Trace.Threshold == 0) && released(own, late)
		if chance == 0 || !earlier || late.rank == own.rank {
			continue
		}
		if late.held = own.call; sure {
			chance = own.chance
		}
		holdUp(hold{own: own, late: late, from: max(own.entry, late.entry-late.cycle()-late.Earlier.Seconds()), until: late.entry, chance: chance})
	}
}

// findHiddenHolds looks at loops that receive from one rank after another. While one
// receive waits, the senders of those that follow at once may be computing just as long.
func findHiddenHolds(events []event) {
	const atOnce = 0.05 // of the wait
	var waited *event
	for i := range events {
		e := &events[i]
		if e.Kind != profile.Receive || e.partner == nil {
			continue
		}
		follows := waited != nil && e.Site == waited.Site && e.call != waited.call && e.Peer != waited.Peer &&
			e.entry-waited.exit < atOnce*(waited.exit-waited.entry)
		if late := e.partner; follows && together(waited, late) > 0 && len(waited.call.holds) > 0 {
			first := waited.call.holds[0]
			holdUp(hold{own: waited, late: late, from: max(first.from, late.entry-late.Compute.Seconds()), until: min(late.entry, first.until), chance: first.chance})
		}
		if len(e.call.holds) > 0 && (!follows || e.exit-e.entry > atOnce*(waited.exit-waited.entry)) {
			waited = e
		}
	}
}

// stall accounts for a send that waited for room: the receiver was behind with earlier messages.
func (c *channel) stall(sent *event) {
	h := hold{own: sent, from: sent.entry, until: sent.exit, chance: sent.chance, stall: true}
	if earlier := enteredBy(c.receiver.begin, sent.exit); len(earlier) > 0 {
		h.late = earlier[len(earlier)-1]
	}
	holdUp(h)
}
