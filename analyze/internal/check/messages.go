package check

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// leftover is sends for which no receive is recorded.
type leftover struct {
	Call
	times uint64
	// sure says that none can be missing from the record, other than wildcards.
	sure bool
}

func mayTake(wildcard Call, from profile.Rank, tag int) bool {
	return (wildcard.Peer == profile.PeerAny || wildcard.Peer == from) && (wildcard.Tag == profile.AnyTag || wildcard.Tag == tag)
}

func recordedToEnd(p *profile.Process) bool {
	return p != nil && p.Phase >= profile.Finalizing && p.Phase != profile.Aborted && !p.Check.Stopped
}

// distinct returns one call for each description of data.
func distinct(calls []Call) (list []Call) {
	indexes := map[profile.Data]int{}
	for _, c := range calls {
		stats.IndexOf(&list, indexes, c.Data.Data, c)
	}
	return list
}

// compareMessages pairs the sends and receives of a channel in order, and returns the sends that are left.
func (c *comparison) compareMessages(key channel) (left []leftover) {
	sends, receives := c.channels[key][0], c.channels[key][1]
	from, to := c.ranks[key.from], c.ranks[key.to]
	if from == nil || to == nil {
		return nil
	}
	wildcards := slices.DeleteFunc(slices.Clone(c.wildcards[inbox{key.comm, key.to}]), func(w Call) bool { return !mayTake(w, key.from, key.tag) })
	// A send that was cancelled is still in the record.
	cancels := from.Lost.Events > 0
	loose := !key.blocks && (sends.loose || receives.loose || wildcards != nil || cancels)
	var takers []Call
	if loose {
		takers = distinct(append(wildcards, receives.calls...))
	}
	suitsNone := map[profile.Data]bool{}
	a, b := cursor{calls: sends.calls}, cursor{calls: receives.calls}
	for len(a.calls) > 0 && len(b.calls) > 0 {
		x, y, n := a.calls[0], b.calls[0], min(a.left(), b.left())
		kind := differ(x.Data, y.Data, key.blocks)
		if _, known := suitsNone[x.Data.Data]; kind != 0 && loose && !known {
			suitsNone[x.Data.Data] = !slices.ContainsFunc(takers, func(t Call) bool { return differ(x.Data, t.Data, false) == 0 })
		}
		// Out of order, a message is wrong only if no receive that could get it suits it.
		if kind != 0 && (!loose || suitsNone[x.Data.Data] && !cancels && !to.Check.Stopped && (to.Ended || to.Phase > profile.Running)) {
			c.report(kind, x, y, n)
		}
		if !key.blocks && x.Data.known && y.Data.known {
			c.Checked += 2 * n
		}
		a.skip(n)
		b.skip(n)
	}
	for ; !key.blocks && len(a.calls) > 0; a.skip(a.left()) {
		left = append(left, leftover{a.calls[0], a.left(), !cancels && !sends.cut && !receives.cut && !to.Check.Stopped})
	}
	return left
}

// judgeLeftovers judges the messages to a rank that have no receive. A wildcard may have got one, and failed for it.
func (c *comparison) judgeLeftovers(at inbox, left []leftover) {
	to := c.ranks[at.to]
	for _, l := range left {
		if l.sure && recordedToEnd(to) && to.Phase == profile.Finalized && !slices.ContainsFunc(c.wildcards[at], func(w Call) bool { return mayTake(w, l.Rank, l.Tag) }) {
			c.report(Unreceived, l.Call, Call{Process: to}, l.times)
			c.Checked += l.times
		}
	}
	// Only an ended rank's record is sure to have been read after the message was sent.
	if to == nil || !to.Ended || len(c.wildcards[at]) != 1 || to.Phase == profile.Finalized && !c.wildcards[at][0].Last {
		return
	}
	w := c.wildcards[at][0]
	left = slices.DeleteFunc(left, func(l leftover) bool { return !mayTake(w, l.Rank, l.Tag) })
	if len(left) > 0 && !slices.ContainsFunc(left, func(l leftover) bool { return !l.sure || differ(l.Data, w.Data, false) == 0 }) {
		c.report(differ(left[0].Data, w.Data, false), left[0].Call, w, 1)
		c.Checked += 2
	}
}
