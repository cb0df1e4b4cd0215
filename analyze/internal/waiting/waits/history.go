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
	sums   [readings][]amounts
	waited []float64
}

// amounts are of a run of calls.
type amounts struct{ duration, waiting, blamed float64 }

// reading is how the calls of a window are taken.
type reading int

const (
	themselves reading = iota
	standingIn         // for the dropped calls too, and so scaled up
	readings
)

// window is a run of a history's calls, without the last.
type window struct {
	first, last int
	reading
}

// scale returns for how many calls one stands.
func (c *call) scale() float64 {
	if c.length > 0 {
		return c.waiting / c.length
	}
	return 1 / c.matched
}

func (h *history) add(c *call) {
	c.turn = len(h.exits)
	exit, scale := (c.Entry + c.Duration).Seconds(), c.scale()
	waited := exit
	if c.length == 0 {
		waited = h.lastWaited(window{last: c.turn})
	}
	for r, factor := range [readings]float64{themselves: 1, standingIn: scale} {
		s := h.in(window{0, c.turn, reading(r)})
		h.sums[r] = append(h.sums[r], amounts{s.duration + factor*(c.exit-c.entry), s.waiting + factor*c.length, s.blamed + factor*c.blamed/scale})
	}
	h.exits, h.waited = append(h.exits, exit), append(h.waited, waited)
}

// lastWaited returns when the rank last stopped waiting, as of the end of a window.
func (h *history) lastWaited(w window) float64 {
	if w.last == 0 {
		return math.Inf(-1)
	}
	return h.waited[w.last-1]
}

func (h *history) in(w window) amounts {
	upTo := func(n int) amounts {
		if n == 0 {
			return amounts{}
		}
		return h.sums[w.reading][n-1]
	}
	a, b := upTo(w.first), upTo(w.last)
	return amounts{b.duration - a.duration, b.waiting - a.waiting, b.blamed - a.blamed}
}

// during returns the amounts of a stretch that has so many seconds in MPI, by its window.
func (h *history) during(w window, mpi float64) amounts {
	a := h.in(w)
	if w.reading == themselves || a.duration <= 0 {
		return a
	}
	return amounts{mpi, a.waiting / a.duration * mpi, a.blamed / a.duration * mpi}
}

// rounding bounds the error of a span, which is recorded with 7 digits.
func rounding(span float64) float64 { return 1e-6*span + 1e-8 }

// standIns is how many of a rank's last kept calls stand for those that were dropped.
const standIns = 16

// before returns the calls that tell how a rank spent mpi seconds in MPI during
// the given time before an event: those very calls if they were kept, else the latest that were.
func (a *analysis) before(e *event, span, mpi float64) window {
	h, entry := e.rank.history, e.Entry.Seconds()
	returnedBy := func(t float64) int { return sort.Search(len(h.exits), func(i int) bool { return h.exits[i] > t }) }
	w := window{returnedBy(min(entry-span+rounding(span), entry)), returnedBy(entry), themselves}
	if a.sampled && h.in(w).duration < 0.9*mpi {
		w.first, w.reading = max(min(w.first, w.last-standIns), 0), standingIn
	}
	return w
}
