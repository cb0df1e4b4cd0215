package waits

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// likes knows how long ranks usually compute before they send or receive at a place.
// Hubs are left out. The first message to a peer follows the start-up, and is kept apart.
type likes map[likeKey]*like

type likeKey struct {
	place int // or anyPlace
	kind  profile.EventKind
	first bool
}

const anyPlace = -1

type like struct {
	of     map[*rank]float64
	sorted []float64
}

func keyOf(e *event, place int) likeKey {
	return likeKey{place, e.Kind, e.cycle()+rounding(e.cycle()) >= e.Entry.Seconds()}
}

func (a *analysis) findLikes(o Options) {
	a.likes = likes{}
	for _, r := range a.ranks {
		// The mean over time, not over events: most events of a burst follow no work at all.
		sums := map[likeKey][2]float64{}
		for i := range r.events {
			e := &r.events[i]
			if r.hub || !e.Begins || e.Kind > profile.Receive {
				continue
			}
			work := a.work(e)
			for _, key := range []likeKey{keyOf(e, o.Place(r.Process, e.Event)), keyOf(e, anyPlace)} {
				sums[key] = [2]float64{sums[key][0] + work*work/e.chance, sums[key][1] + work/e.chance}
			}
		}
		for key, sum := range sums {
			if a.likes[key] == nil {
				a.likes[key] = &like{of: map[*rank]float64{}}
			}
			l, mean := a.likes[key], sum[0]/max(sum[1], 1e-12)
			l.of[r], l.sorted = mean, append(l.sorted, mean)
		}
	}
	for _, l := range a.likes {
		slices.Sort(l.sorted)
	}
}

// typical returns the lower median over the other ranks that do what an event does, or 0 if none does.
func (ls likes) typical(e *event, o Options) float64 {
	l := ls[keyOf(e, o.Place(e.rank.Process, e.Event))]
	if key := keyOf(e, anyPlace); key.first && (l == nil || len(l.sorted) < 2) {
		l = ls[key]
	}
	if l == nil || len(l.sorted) < 2 {
		return 0
	}
	middle := (len(l.sorted) - 2) / 2
	if l.of[e.rank] <= l.sorted[middle] {
		middle++
	}
	return l.sorted[middle]
}
