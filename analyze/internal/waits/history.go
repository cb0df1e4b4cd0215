package waits

import (
	"math"
	"sort"
)

// history holds the calls of a rank that have been explained so far, in the order in which
// they returned. Its times are the rank's own, which agree exactly with the spans of its events.
type history struct {
	exits []float64
	// Up to and including each call: the sums, and the exit of the last that waited.
	sums   []amounts
	waited []float64
}

// amounts are of a run of calls. All but seen are scaled up.
type amounts struct{ seen, duration, waiting, blamed float64 }

// window is a run of a history's calls, without the last.
type window struct{ first, last int }

func (h *history) upTo(n int) amounts {
	if n == 0 {
		return amounts{}
	}
	return h.sums[n-1]
}

func (h *history) add(c *call) {
	scale := 1 / max(c.matched, 1e-12)
	if c.length > 0 {
		scale = c.waiting / c.length
	}
	s, duration := h.upTo(len(h.sums)), c.exit-c.entry
	c.place = len(h.sums)
	exit := (c.Entry + c.Duration).Seconds()
	waited := exit
	if c.length == 0 {
		waited = h.lastWaited(window{last: c.place})
	}
	h.exits, h.waited = append(h.exits, exit), append(h.waited, waited)
	h.sums = append(h.sums, amounts{s.seen + duration, s.duration + scale*duration, s.waiting + c.waiting, s.blamed + c.blamed})
}

// lastWaited returns when the rank last stopped waiting, as of the end of a window.
func (h *history) lastWaited(w window) float64 {
	if w.last == 0 {
		return math.Inf(-1)
	}
	return h.waited[w.last-1]
}

func (h *history) in(w window) amounts {
	a, b := h.upTo(w.first), h.upTo(w.last)
	return amounts{b.seen - a.seen, b.duration - a.duration, b.waiting - a.waiting, b.blamed - a.blamed}
}

// rounding bounds the error of a span, which is recorded with 7 digits.
func rounding(span float64) float64 { return 1e-6*span + 1e-8 }

// standIns is how many of a rank's last kept calls stand for those that were dropped.
const standIns = 16

// before returns the calls that tell how a rank spent mpi seconds in MPI during
// the given time before an event: those very calls if they were kept, else the latest that were.
func (a *analysis) before(e *event, span, mpi float64) (w window, exact bool) {
	h := &e.rank.history
	returnedBy := func(t float64) int { return sort.Search(len(h.exits), func(i int) bool { return h.exits[i] > t }) }
	entry := e.Entry.Seconds()
	w = window{returnedBy(min(entry-span+rounding(span), entry)), returnedBy(entry)}
	if !a.sampled || h.in(w).seen >= 0.9*mpi {
		return w, true
	}
	w.first = max(min(w.first, w.last-standIns), 0)
	return w, false
}
