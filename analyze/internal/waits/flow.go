package waits

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// In a wide job, a rank that was late because it had waited passes the cost on to all whom it waits
// for, in proportion. That is the same as following each chain if the job behaves alike over time.

const (
	// A rank's shortest waits make nobody late, as long as they are below this share of its usual wait and of all its waiting.
	leastCarried = 0.1
	// The costs are passed on until so little of an average rank's is left anywhere, or for so many sweeps over the ranks.
	leftOver, mostSweeps = 1e-3, 200
)

// link is what is left of a hold once it has been explained.
type link struct {
	late, waited *profile.Event
	to, place    int32 // the late rank's index, and the place of the waiting
	// These are as in hold, after calibration.
	direct, upstream, excess float32
	counted, carries         bool
}

// outflow is where a rank's waits lead.
type outflow struct {
	links []link
	// carried is the waiting over which the costs that reach the rank are spread.
	carried float64
}

// outflow sums up the open rank's explained calls.
func (d *desk) outflow(r *rank) (out outflow) {
	calls := slices.DeleteFunc(d.matched, func(c *call) bool { return c.waiting <= 0 })
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(a.length, b.length) })
	var all, usual, shorter float64
	for _, c := range calls {
		if c.Kind != profile.Finalize {
			all, usual = all+c.trim*c.waiting, usual+c.trim*c.waiting*c.length
		}
	}
	d.links = d.links[:0]
	for _, c := range calls {
		carries := c.Kind != profile.Finalize
		if carries {
			shorter += c.trim * c.waiting
			carries = shorter > leastCarried*all || c.length*all > leastCarried*usual
		}
		if carries {
			out.carried += c.trim * c.waiting
		}
		for i := range c.holds {
			if h := &c.holds[i]; h.direct+h.upstream > 0 && c.trim > 0 {
				d.links = append(d.links, link{
					h.late.Event, h.own.Event, int32(h.late.rank.index), c.place,
					float32(c.trim * h.direct), float32(c.trim * h.upstream), float32(h.excess), c.counted > 0, carries,
				})
			}
		}
	}
	// What a rank spends on transfer has no cause in another.
	out.links, out.carried = slices.Clone(d.links), max(out.carried, min(r.MPI, r.Trace.Covers).Seconds()/2, 1e-12)
	return out
}

func topPlacesOf(flows []outflow) []int {
	blamed := map[int]float64{}
	for _, out := range flows {
		for i := range out.links {
			if l := &out.links[i]; l.counted {
				blamed[int(l.place)] += float64(l.direct + l.upstream)
			}
		}
	}
	return topPlaces(blamed)
}

// flow charges every wait to the late rank, or on to those for whom that one waits.
func (a *analysis) flow(flows []outflow) []*Cause {
	places := topPlacesOf(flows)
	column := func(l *link) int {
		if i := slices.Index(places, int(l.place)); i >= 0 {
			return i
		}
		return mostPlaces
	}
	pending := make([]cost, len(flows))
	for _, out := range flows {
		for i := range out.links {
			if l := &out.links[i]; l.counted {
				pending[l.to][column(l)] += float64(l.upstream)
			}
		}
	}
	reached := passOn(flows, pending)

	causes, delays := make([]Cause, len(flows)), map[*profile.Event]*Delay{}
	for from, out := range flows {
		for i := range out.links {
			l := &out.links[i]
			if l.direct <= 0 {
				continue
			}
			c, seconds := &causes[l.to], 0.0
			if l.carries {
				seconds = c.caused.add(&reached[from], float64(l.direct)/out.carried)
			}
			if l.counted {
				c.caused[column(l)] += float64(l.direct)
				seconds, c.Direct = seconds+float64(l.direct), c.Direct+float64(l.direct)
			}
			if seconds <= 0 {
				continue
			}
			d := delays[l.late]
			if c.Seconds += seconds; d == nil {
				d = &Delay{Late: l.late}
				delays[l.late], c.Delays = d, append(c.Delays, d)
			}
			if d.Seconds += seconds; float64(l.excess) > d.Excess {
				d.Waiter, d.Waited, d.Excess = a.ranks[from].Process, l.waited, float64(l.excess)
			}
		}
	}
	var list []*Cause
	for i := range causes {
		if c := &causes[i]; c.Seconds > 0 {
			c.Process, c.places, list = a.ranks[i].Process, places, append(list, c)
		}
	}
	return list
}

// passOn returns all that reaches each rank, from what is pending there at first.
func passOn(flows []outflow, pending []cost) (reached []cost) {
	type edge struct {
		to    int32
		share float32
	}
	var edges []edge
	var all cost
	var total float64
	first, slot := make([]int, len(flows)+1), make([]int, len(flows))
	for from, out := range flows {
		for i := range out.links {
			if l := &out.links[i]; l.carries && l.upstream > 0 {
				if slot[l.to] <= first[from] {
					edges = append(edges, edge{to: l.to})
					slot[l.to] = len(edges)
				}
				edges[slot[l.to]-1].share += l.upstream / float32(out.carried)
			}
		}
		first[from+1], total = len(edges), total+all.add(&pending[from], 1)
	}
	reached = make([]cost, len(flows))
	sums := make([]float64, len(flows))
	for i := range sums {
		sums[i] = all.add(&pending[i], 1)
	}
	// Neighbours tend to have close numbers, so a sweep in each direction carries a cost a long way.
	least := leftOver * total / float64(len(flows))
	for sweep, busy := 0, true; busy && sweep < mostSweeps; sweep++ {
		busy = false
		for i := range flows {
			from := i
			if sweep%2 == 1 {
				from = len(flows) - 1 - i
			}
			if sums[from] <= least {
				continue
			}
			passed := pending[from]
			pending[from], sums[from], busy = cost{}, 0, true
			reached[from].add(&passed, 1)
			for _, e := range edges[first[from]:first[from+1]] {
				sums[e.to] += pending[e.to].add(&passed, float64(e.share))
			}
		}
	}
	return reached
}
