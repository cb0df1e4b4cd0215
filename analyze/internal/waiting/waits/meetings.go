package waits

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A member that waits for more than mostHolds others has its wait cut into a few
// parts, each put down to one of those who were missing. Over all members that comes to the same.
const mostHolds, partsOfWait = 16, 4

// A root that waits for more members than this is treated in the same way.
const mostHoldsOfRoot = 256

// prepare finds what all members' holds depend on. Only where all block for all does an event weigh the same on
// every member. Elsewhere those that pass straight through are seldom kept, so each pair counts by its own chance.
func (a *analysis) prepare(m *meeting) {
	if len(m.begin) == 0 {
		return
	}
	sortByEntry(m.begin)
	kind, last := m.begin[0].Kind, m.begin[len(m.begin)-1]
	allForAll := (kind == profile.All || kind == profile.Finalize) && m.begin[0].Ends
	// Among very many members, some have always dropped it. That does no harm if the last to come has not.
	if allForAll && !m.whole && (!a.wide || kind == profile.Finalize ||
		last.exit-last.entry > max(longestTransfer(last), (last.entry-m.begin[len(m.begin)/2].entry)/4)) {
		return
	}
	m.usable, m.chance = true, 1
	for _, e := range m.begin {
		if allForAll && !a.wide {
			m.chance = min(m.chance, e.chance)
		} else if e.Peer == e.rank.Rank && (kind == profile.FromRoot || kind == profile.ToRoot) {
			m.root = e
		}
	}
	m.entries = make([]float64, len(m.begin))
	for i, e := range m.begin {
		m.entries[i] = e.entry
	}
	members := m.begin
	if !m.whole && !m.begin[0].Ends { // those who waited may have kept only their waits
		members = slices.Concat(m.begin, m.end)
	}
	m.typical = median(members, a.work)
}

// after returns the members that had not entered by a time.
func (m *meeting) after(t float64) []*event {
	return m.begin[sort.Search(len(m.entries), func(i int) bool { return m.entries[i] > t }):]
}

// findHolds finds those of one member.
func (m *meeting) findHolds(own *event, lots *rand.Rand) {
	if !m.usable {
		return
	}
	kind, last, root := m.begin[0].Kind, m.begin[len(m.begin)-1], m.root
	h := hold{own: own, from: own.entry, chance: min(m.chance, own.chance), typical: &m.typical}
	if own.noteMatch(h.chance); kind == profile.Finalize {
		own.exit = last.entry
	}
	if kind == profile.FromRoot && root != nil && root.entry <= own.exit+blur(own, root) {
		holdUp(hold{own: own, late: root, from: own.entry, until: root.entry, chance: together(own, root)})
		h.from = max(own.entry, root.entry)
	}
	switch came := last.entry <= own.exit+blur(own, last); {
	case came && (kind == profile.All || kind == profile.Finalize):
		m.holdForAll(h, lots)
	case came && kind == profile.ToRoot && root != nil && own.rank == root.rank:
		later := m.after(own.entry)
		if len(later) > mostHoldsOfRoot {
			m.holdForAll(h, lots)
			return
		}
		for _, h.late = range later {
			h.until, h.chance = h.late.entry, together(own, h.late)
			holdUp(h)
		}
	default:
		m.holdForAny(h)
	}
}

// holdForAny notes the hold of a member that MPI need not have kept waiting. It may
// pass the data along a tree, or have no room until the slowest member catches up.
func (m *meeting) holdForAny(h hold) {
	own, last := h.own, m.begin[len(m.begin)-1]
	slow := tooSlow(own) && own.exit-h.from > worstLatency
	if came := enteredBy(m.begin, own.exit); len(came) > 0 {
		if late := came[len(came)-1]; late.rank != own.rank && own.exit-late.entry <= late.entry-h.from {
			h.late = late
		}
	}
	// A member that has only just left its last meeting was held up before that.
	if slow && (h.late == nil || h.late.cycle() < (h.late.entry-h.from)/2) {
		h.late = cmp.Or(m.series.catchingUp(own, h.from), h.late)
	}
	switch {
	case h.late != nil:
		h.until, h.chance = h.late.entry, min(h.chance, h.late.chance)
	case slow && last.entry > own.exit+blur(own, last):
		h.late, h.until, h.stall, h.chance = last, own.exit, true, min(h.chance, last.chance)
	default:
		return
	}
	holdUp(h)
}

// catchingUp returns the first member to enter an earlier meeting in the second half of a
// call's wait, after computing for most of that. It returns nil if none did.
func (s *series) catchingUp(own *event, from float64) *event {
	const mostTries = 64
	s.sort()
	during := enteredBy(s.begin, own.exit)
	during = during[len(enteredBy(during, (from+own.exit)/2)):]
	for _, e := range during[:min(len(during), mostTries)] {
		if e.Sequence < own.Sequence && e.rank != own.rank && e.Compute.Seconds() > (e.entry-from)/2 {
			return e
		}
	}
	return nil
}

// holdForAll notes the holds of a member by all who came after it.
func (m *meeting) holdForAll(h hold, lots *rand.Rand) {
	later, chance := m.after(h.from), h.chance
	if len(later) <= mostHolds {
		h.own.call.holds = slices.Grow(h.own.call.holds, len(later))
		for _, h.late = range later {
			h.until, h.chance = h.late.entry, min(chance, h.late.chance)
			holdUp(h)
		}
		return
	}
	last := later[len(later)-1]
	h.own.call.holds = slices.Grow(h.own.call.holds, partsOfWait)
	step := (last.entry - h.from) / partsOfWait
	for range partsOfWait {
		h.late, h.until = last, h.from+step
		if missing := m.after(h.from + step*lots.Float64()); len(missing) > 0 {
			h.late = missing[lots.IntN(len(missing))]
		}
		h.chance = min(chance, h.late.chance)
		holdUp(h)
		h.from = h.until
	}
}
