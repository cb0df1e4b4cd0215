package waits

import (
	"math"
	"strings"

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
		sized := sent.SizeClass != profile.None
		if sized && sent.SizeClass <= eagerClass && !alone(sent) {
			continue // something else kept the call
		}
		slow := sized && alone(sent) && sent.exit-sent.entry > worstLatency+math.Exp2(float64(sent.SizeClass))/worstBandwidth
		c.receiver.holdUp(sent, slow)
		if received := c.receiver.begun[sent.number()]; slow && sent.call.holds == nil && (received == nil || received.entry > sent.exit) {
			c.stall(sent)
		}
	}
}

// alone reports whether an event's call can have had no other.
func alone(e *event) bool {
	name := e.function().Name
	return !strings.HasPrefix(name, "MPI_Sendrecv") && !strings.HasSuffix(name, "all") && !strings.HasSuffix(name, "some")
}

// holdUp finds the events of this side that an event of the other waited for: its own
// message's, and those before it. Each accounts for the time since the one before, which
// is no more than it weighs, so a burst of messages is neither missed nor counted twice.
// A call that is sure to have waited counts by its own chance.
func (s *side) holdUp(own *event, sure bool) {
	partner, last := s.begun[own.number()], own.exit+2*own.blur
	if partner != nil {
		if partner.entry > own.exit+blur(own, partner) {
			return
		}
		own.noteMatch(together(own, partner))
		last = partner.entry
	}
	events := enteredBy(s.begin, last)
	for i := len(events) - 1; i >= 0 && events[i].entry > own.entry && events[i].held != own.call; i-- {
		late := events[i]
		chance := together(own, late)
		// Without the message's own event, only these are known to have come before it.
		earlier := partner != nil || late.Tag == own.Tag && late.Sequence < own.Sequence ||
			late.Tag != own.Tag && late.rank.Trace.Threshold > 0 && released(own, late)
		if chance == 0 || !earlier || late.rank == own.rank {
			continue
		}
		if late.held = own.call; sure {
			chance = own.chance
		}
		holdUp(hold{own: own, late: late, from: max(own.entry, late.entry-late.cycle()), until: late.entry, chance: chance})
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
