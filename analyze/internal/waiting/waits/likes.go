package waits

import (
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// likes knows how long ranks usually compute before they send or receive at a place.
// Hubs are left out. The first message to a peer after init or a meeting is kept apart.
type likes map[likeKey][]float64 // the ranks' means, rising

type likeKey struct {
	place int32 // or anyPlace
	kind  profile.EventKind
	after opening
}

// opening is what the stretch before an event starts with.
type opening uint8

const (
	afterLast opening = iota
	afterMeeting
	afterInit
)

const anyPlace = -1

// mean is how long one rank usually computes before some events.
type mean struct {
	likeKey
	seconds, weight float64
}

// meanOf returns nil if the rank has no such events.
func (r *rank) meanOf(key likeKey) *mean {
	for i := range r.means {
		if r.means[i].likeKey == key {
			return &r.means[i]
		}
	}
	return nil
}

func keyOf(e *event, place int32) likeKey {
	key := likeKey{place: place, kind: e.Kind}
	if e.Earlier > 0 {
		key.after = afterMeeting
	} else if e.cycle()+rounding(e.cycle()) >= e.Entry.Seconds() {
		key.after = afterInit
	}
	return key
}

func (a *analysis) findLikes() {
	parallel.For(len(a.ranks), func(i int) { a.findMeans(a.ranks[i]) })
	a.likes, a.leads = likes{}, map[[2]likeKey]*float64{}
	for _, r := range a.ranks {
		for _, m := range r.means {
			a.likes[m.likeKey] = append(a.likes[m.likeKey], m.seconds)
		}
	}
	lists := slices.Collect(maps.Values(a.likes))
	parallel.For(len(lists), func(i int) { slices.Sort(lists[i]) })
}

// findMeans takes the mean over time, not over events: most events of a burst follow no work at all.
func (a *analysis) findMeans(r *rank) {
	for i := range r.Trace.Events {
		e := r.event(i)
		if r.hub || e.Kind > profile.Receive {
			continue
		}
		work := a.work(&e)
		for _, key := range []likeKey{keyOf(&e, e.place), keyOf(&e, anyPlace)} {
			m := r.meanOf(key)
			if m == nil {
				r.means = append(r.means, mean{likeKey: key})
				m = &r.means[len(r.means)-1]
			}
			m.seconds, m.weight = m.seconds+work*work/e.chance, m.weight+work/e.chance
		}
	}
	for i := range r.means {
		r.means[i].seconds /= max(r.means[i].weight, 1e-12)
	}
}

// lead returns how much more a rank usually computes before an event like the late one than
// before one like the waiter's: a stage of a pipeline works between the two. It is nil if no rank has both.
func (a *analysis) lead(h *hold) *float64 {
	a.leadsLock.Lock()
	defer a.leadsLock.Unlock()
	key := [2]likeKey{keyOf(h.late, h.late.place), keyOf(h.own, h.own.place)}
	lead, known := a.leads[key]
	if !known {
		var leads []float64
		for _, r := range a.ranks {
			if late, own := r.meanOf(key[0]), r.meanOf(key[1]); late != nil && own != nil {
				leads = append(leads, max(late.seconds-own.seconds, 0))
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
func (ls likes) typical(e *event) float64 {
	key := keyOf(e, e.place)
	sorted := ls[key]
	if key.after == afterInit && len(sorted) < 2 {
		key.place = anyPlace
		sorted = ls[key]
	}
	if len(sorted) < 2 {
		return 0
	}
	middle := (len(sorted) - 2) / 2
	if own := e.rank.meanOf(key); own == nil || own.seconds <= sorted[middle] {
		middle++
	}
	return sorted[middle]
}
