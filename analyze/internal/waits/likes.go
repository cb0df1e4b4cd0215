package waits

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// likes knows how long ranks usually compute before they send or receive at a place.
// Hubs are left out. The first message to a peer after init or a meeting is kept apart.
type likes map[likeKey]*like

type likeKey struct {
	place int // or anyPlace
	kind  profile.EventKind
	after opening
}

// opening is what the stretch before an event starts with.
type opening int

const (
	afterLast opening = iota
	afterMeeting
	afterInit
)

const anyPlace = -1

type like struct {
	of     map[*rank]float64
	sorted []float64
}

func keyOf(e *event, place int) likeKey {
	key := likeKey{place: place, kind: e.Kind}
	if e.Earlier > 0 {
		key.after = afterMeeting
	} else if e.cycle()+rounding(e.cycle()) >= e.Entry.Seconds() {
		key.after = afterInit
	}
	return key
}

func (a *analysis) findLikes(o Options) {
	a.likes, a.leads = likes{}, map[[2]likeKey]*float64{}
	for _, r := range a.ranks {
		// The mean over time, not over events: most events of a burst follow no work at all.
		sums := map[likeKey][2]float64{}
		for i := range r.events {
			e := &r.events[i]
			if r.hub || e.Kind > profile.Receive {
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

// lead returns how much more a rank usually computes before an event like the late one than
// before one like the waiter's: a stage of a pipeline works between the two. It is nil if no rank has both.
func (a *analysis) lead(h *hold, o Options) *float64 {
	key := [2]likeKey{keyOf(h.late, o.Place(h.late.rank.Process, h.late.Event)), keyOf(h.own, o.Place(h.own.rank.Process, h.own.Event))}
	lead, known := a.leads[key]
	if late, own := a.likes[key[0]], a.likes[key[1]]; !known && late != nil && own != nil {
		var leads []float64
		for r, work := range own.of {
			if more, both := late.of[r]; both {
				leads = append(leads, max(more-work, 0))
			}
		}
		if len(leads) > 1 {
			lead = new(median(leads, func(seconds float64) float64 { return seconds }))
		}
		a.leads[key] = lead
	}
	return lead
}

// typical returns the lower median over the other ranks that do what an event does, or 0 if none does.
func (ls likes) typical(e *event, o Options) float64 {
	l := ls[keyOf(e, o.Place(e.rank.Process, e.Event))]
	if key := keyOf(e, anyPlace); key.after == afterInit && (l == nil || len(l.sorted) < 2) {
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
