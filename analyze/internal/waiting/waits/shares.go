package waits

import (
	"cmp"
	"slices"
	"sort"
)

// shares divides a call's waiting among its holds: each instant goes in equal
// parts to the ranks that were missing then, scaled up by the chance of having seen it.
type shares []step

// step gives, from a time on, the rate at which one hold's share grows, and what it has grown to by then.
type step struct{ at, sum, rate float64 }

// change is the beginning or the end of a hold.
type change struct {
	at, chance float64
	begins     bool
}

// shareRoom is memory for one call's shares after another's.
type shareRoom struct {
	changes []change
	open    []float64
	steps   shares
}

// share also returns for how long the call waited.
func (room *shareRoom) share(holds []hold) (s shares, length float64) {
	changes := room.changes[:0]
	for i := range holds {
		h := &holds[i]
		changes = append(changes, change{h.from, h.chance, true}, change{h.until, h.chance, false})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	open := room.open[:0] // chances, in rising order
	var last step
	s = room.steps[:0]
	for _, c := range changes {
		if len(open) > 0 {
			last.sum, length = last.sum+last.rate*(c.at-last.at), length+c.at-last.at
		}
		if i, _ := slices.BinarySearch(open, c.chance); c.begins {
			open = slices.Insert(open, i, c.chance)
		} else {
			open = slices.Delete(open, i, i+1)
		}
		if last.at, last.rate = c.at, 0; len(open) > 0 {
			last.rate = 1 / (float64(len(open)) * open[len(open)-1])
		}
		s = append(s, last)
	}
	*room = shareRoom{changes, open, s}
	return s, length
}

// between returns the share of a hold that lasts from one time to another.
func (s shares) between(from, until float64) float64 {
	sum := func(t float64) float64 {
		before := s[max(sort.Search(len(s), func(i int) bool { return s[i].at > t })-1, 0)]
		return before.sum + before.rate*(t-before.at)
	}
	return max(sum(until)-sum(min(from, until)), 0)
}
