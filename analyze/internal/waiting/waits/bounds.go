package waits

import (
	"cmp"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// bound limits what must be added to one host's time to get another's.
type bound struct {
	at, offset float64 // at is on the first host's clock
	upper      bool
	// If slack is not 0, the offset is likely to be within that of guess.
	guess, slack float64
	meeting      bool
}

// bounds holds them by the host that is converted, and then by the host that it is converted to.
type bounds []map[int][]bound

// precedes notes that an instant on one host was no later than an instant on another.
func (bs bounds) precedes(host int, early float64, other int, late float64, hint bound) {
	if host != other {
		bs[host][other] = append(bs[host][other], bound{early, late - early, true, hint.guess, hint.slack, hint.meeting})
		bs[other][host] = append(bs[other][host], bound{late, early - late, false, -hint.guess, hint.slack, hint.meeting})
	}
}

// synchronises reports whether no member can leave a collective before all have entered.
func synchronises(e *event) bool {
	switch traits := e.traits(); {
	case traits.Has(calls.SynchronisesWithData):
		return e.SizeClass > 0 && e.rank.Comms[e.Comm].RemoteSize == 0
	case traits.Has(calls.Synchronises):
		return e.rank.Comms[e.Comm].RemoteSize == 0
	}
	return false
}

func newBounds(hosts int) bounds {
	bs := make(bounds, hosts)
	for i := range bs {
		bs[i] = map[int][]bound{}
	}
	return bs
}

// arrival is a message from another host, with each time on its own host's clock.
type arrival struct {
	from           int
	sent, received float64
	hint           bound
}

func (c *channel) appendArrivals(list []arrival) []arrival {
	for _, received := range c.receiver.begin {
		// A window's signals are no messages, and need not have arrived.
		if sent := c.sender.begun(received.number()); sent != nil && sent.Tag >= 0 {
			hint := bound{guess: received.exit - sent.entry}
			if slack := longestTransfer(sent); sent.SizeClass != profile.None && received.exit-received.entry > 2*slack {
				hint.slack = slack
			}
			list = append(list, arrival{sent.rank.host, sent.entry, received.exit, hint})
		}
	}
	return list
}

func (a *analysis) gatherBounds(m *matches) bounds {
	bs := newBounds(a.hosts)
	for _, c := range m.channels {
		for _, m := range c.appendArrivals(nil) {
			bs.precedes(m.from, m.sent, c.receiver.begin[0].rank.host, m.received, m.hint)
		}
	}
	bs.addMeetings(m.meetings, false)
	return bs
}

// addMeetings ties each host to the first that takes part. In a wide job few meetings are whole, so any will do.
func (bs bounds) addMeetings(meetings []*meeting, wide bool) {
	for _, meeting := range meetings {
		if len(meeting.begin) == 0 || meeting.begin[0].Kind != profile.All || !synchronises(meeting.begin[0]) {
			continue
		}
		lastEntry, firstExit := map[int]float64{}, map[int]float64{}
		for _, e := range meeting.begin {
			if last, seen := lastEntry[e.rank.host]; !seen || e.entry > last {
				lastEntry[e.rank.host] = e.entry
			}
		}
		shortest := math.Inf(1)
		for _, e := range meeting.end {
			shortest = min(shortest, e.exit-e.entry)
			if first, seen := firstExit[e.rank.host]; !seen || e.exit < first {
				firstExit[e.rank.host] = e.exit
			}
		}
		lead := meeting.begin[0].rank.host
		for host, exit := range firstExit {
			var hint bound
			if first, seen := firstExit[lead]; seen && (meeting.whole || wide) && meeting.begin[0].Ends {
				hint = bound{guess: exit - first, slack: shortest + worstLatency, meeting: true}
			}
			bs.precedes(lead, lastEntry[lead], host, exit, hint)
		}
		for host, entry := range lastEntry {
			if exit, seen := firstExit[lead]; seen {
				bs.precedes(host, entry, lead, exit, bound{})
			}
		}
	}
}

// anchors returns a few bounds that are only likely, for when the sure ones leave much room:
// one host is always the last, so nothing ever shows how early it could have been. Ranks leave a
// barrier together, and a receive that has waited ends as soon as its message is sent.
func anchors(list []bound) (likely []bound) {
	const most = 8
	hints := slices.DeleteFunc(slices.Clone(list), func(b bound) bool { return b.slack == 0 })
	for chunk := range slices.Chunk(hints, len(hints)/most+1) {
		if slices.ContainsFunc(chunk, func(b bound) bool { return b.meeting }) {
			chunk = slices.DeleteFunc(chunk, func(b bound) bool { return !b.meeting })
		}
		var b bound
		if slices.SortFunc(chunk, func(a, b bound) int { return cmp.Compare(a.guess, b.guess) }); chunk[0].meeting {
			b = chunk[len(chunk)/2]
		} else if b = tightest(chunk); b.slack == 0 {
			continue
		}
		if !contradicts(b, list) {
			likely = append(likely, bound{at: b.at, offset: b.guess + b.slack, upper: true}, bound{at: b.at, offset: b.guess - b.slack})
		}
	}
	return likely
}

// contradicts reports whether a sure bound rules a hint out, at any drift. Its call has then waited for something else.
func contradicts(hint bound, list []bound) bool {
	return slices.ContainsFunc(list, func(sure bound) bool {
		room := hint.slack + mostDrift*math.Abs(sure.at-hint.at)
		return sure.upper && hint.guess-sure.offset > room || !sure.upper && sure.offset-hint.guess > room
	})
}

// tightest picks among the hints of messages, in rising order. A call may have waited for another
// message, so only the tightest of each direction counts, and neither if they disagree.
func tightest(hints []bound) bound {
	var upper, lower bound
	for _, b := range hints {
		if !b.upper {
			lower = b
		} else if upper.slack == 0 {
			upper = b
		}
	}
	if upper.slack > 0 && lower.slack > 0 && upper.guess-lower.guess > upper.slack+lower.slack {
		return bound{}
	}
	return cmp.Or(upper, lower)
}
