package waits

import (
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// A waiter with less than this share of the usual work waits whatever the others do.
	idleShare = 0.1
	// An excess below this share of the waiting that a rank passes on is jitter, and goes with that.
	jitterShare = 0.25
	// A root that idles for this many times a member's work is the end of a relay.
	relayFactor = 1.5
)

// work returns the compute time before an event. In a crowded job all lack a core by turns, which is nobody's fault.
func (a *analysis) work(e *event) float64 {
	if a.crowded {
		return (e.Compute - e.Contended).Seconds()
	}
	return e.Compute.Seconds()
}

// explain divides each call's waiting into what the late rank's own excess explains,
// what its earlier waiting does, and the rest, which follows from how the program is built.
func (a *analysis) explain() {
	a.findLikes()
	for _, r := range a.ranks {
		r.history = new(history)
	}
	var room shareRoom
	for _, c := range a.calls {
		if len(c.holds) > 0 {
			a.explainCall(c, &room)
		}
		c.rank.add(c)
	}
}

func (a *analysis) explainCall(c *call, room *shareRoom) {
	var s shares
	s, c.length = room.share(c.holds)
	last, most := &c.holds[0], 0.0
	for i := range c.holds {
		h := &c.holds[i]
		whole := s.between(h.from, h.until)
		if c.waiting += whole; h.until > last.until {
			last = h
		}
		if h.late == nil {
			continue
		}
		lateness := h.came() - h.own.entry
		if h.stall { // the receiver's pace against the sender's
			lateness = h.late.cycle() - (h.own.MPI + h.own.Compute).Seconds()
		}
		own, passed := a.explainLateness(h, lateness)
		if own+passed <= 0 {
			continue
		}
		// Without them, the late rank would have come that much sooner.
		sooner := h.came() - own - passed
		blamed, saved := s.between(max(h.from, sooner), h.until), min(h.came(), c.exit)-sooner
		if h.stall {
			blamed, saved = whole*(own+passed)/lateness, h.until-h.from
		}
		h.excess, h.direct, h.upstream = own, blamed*own/(own+passed), blamed*passed/(own+passed)
		c.blamed, most = c.blamed+blamed, max(most, saved)
	}
	c.kind = kindOf(last.own)
	// Without all of them, the call would have returned sooner by the most that any one lost.
	if limit := min(most/c.length, 1) * c.waiting; c.blamed > 0 {
		for i := range c.holds {
			c.holds[i].direct *= limit / c.blamed
			c.holds[i].upstream *= limit / c.blamed
		}
		c.blamed = limit
	}
}

// explainLateness compares how the two ranks of a hold have spent their time since they last
// met in this way. It returns the late rank's excess, and the waiting that it only passes on.
func (a *analysis) explainLateness(h *hold, lateness float64) (own, passed float64) {
	late, waiter := h.late, h.own
	lateSpan, lateMPI := late.cycle(), (late.MPI + late.Previous).Seconds()
	if late.Kind == profile.All || late.Kind == profile.Finalize { // all left the last one together
		lateSpan, lateMPI = (late.MPI + late.Compute).Seconds(), late.MPI.Seconds()
	}
	// In a wide job, how much of the late rank's time in MPI had a cause is left to flow.
	passed, idle := lateMPI-waiter.MPI.Seconds(), lateMPI
	if !a.wide {
		passed, idle = a.passedOn(h, lateSpan, lateMPI)
	}
	own = a.work(late) - a.baseline(h, idle)
	longer := late
	if own < 0 {
		longer = waiter
	}
	if a.work(longer) > 0 { // in a crowded job, work takes longer than itself
		own *= longer.Compute.Seconds() / a.work(longer)
	}
	// What the waiter has lost in one way makes up for what the late rank has lost in the other.
	own, passed = max(min(own+min(passed, 0), lateness), 0), passed+min(own, 0)
	// In a wide job, passed includes waiting without a cause, such as a long pipeline's filling, which can dwarf any excess.
	heavy := a.wide && late.rank.computing > (1+jitterShare)*a.computing
	if passed > 0 && own < jitterShare*passed && !heavy {
		own, passed = 0, passed+own
	}
	h.spare = max(passed/max(lateness-own, 1e-9), 1)
	return own, max(min(passed, lateness-own), 0)
}

// passedOn returns how much more waiting with a cause the late rank of a hold has had than the waiter, and how much without.
func (a *analysis) passedOn(h *hold, lateSpan, lateMPI float64) (passed, idle float64) {
	late, waiter := h.late, h.own
	h.window = a.before(late, lateSpan, lateMPI)
	theirs := late.rank.during(h.window, lateMPI)
	ours := waiter.rank.during(a.before(waiter, (waiter.MPI+waiter.Compute).Seconds(), waiter.MPI.Seconds()), waiter.MPI.Seconds())
	// Where calls stand in for others, some transfer is taken for the late rank's waiting.
	// Otherwise each link of a chain would lose a little.
	if passed = theirs.blamed; passed > 0 && h.window.reading == standingIn {
		passed *= theirs.duration / max(theirs.waiting, theirs.duration/2, 1e-12)
	}
	return passed - ours.blamed, theirs.waiting - theirs.blamed
}

// resumed returns when the master or root that is late in a hold last stopped waiting, in its own time.
func (a *analysis) resumed(h *hold, message bool) float64 {
	switch r := h.late.rank; {
	case a.wide:
		for _, e := range slices.Backward(r.Trace.Events) {
			if exit := e.Entry + e.Duration; exit <= h.late.Entry && e.Ends && (!message || e.Duration.Seconds() > worstLatency) {
				return exit.Seconds()
			}
		}
		return math.Inf(-1)
	case !message && h.window.last > 0: // a root has no sends to pass over
		return r.exits[h.window.last-1]
	default:
		return r.lastWaited(h.window)
	}
}

// baseline returns the compute time with which the late rank of a hold would not be to blame.
// It has been idle for the given time, through nobody's fault.
func (a *analysis) baseline(h *hold, idle float64) float64 {
	waiter := a.work(h.own)
	var typical float64
	switch message := h.late.Kind <= profile.Receive; {
	case message && h.late.rank.hub, h.late.Kind == profile.FromRoot && h.late.Peer == h.late.rank.Rank:
		// A master has no like. What it computes after waiting for the others' work is serial,
		// unless that wait was so long that they too have worked one after another.
		if !message && idle > relayFactor*waiter {
			return waiter
		}
		serial := min(a.work(h.late)-max(waiter-idle, 0), h.late.Entry.Seconds()-a.resumed(h, message))
		return min(waiter, a.work(h.late)-serial)
	case h.typical != nil:
		typical = *h.typical
	case message:
		typical = a.likes.typical(h.late)
		if opens := keyOf(h.late, anyPlace).after != afterLast; opens && !h.own.rank.hub {
			if lead := a.lead(h); lead != nil {
				return waiter + *lead
			}
			return max(waiter, typical)
		}
	}
	gathers := h.own.Kind == profile.ToRoot && h.own.Peer == h.own.rank.Rank
	if h.typical == nil && h.own.rank.hub || gathers || waiter < idleShare*typical {
		return max(waiter, typical)
	}
	return waiter
}
