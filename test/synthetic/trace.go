package synthetic

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// clock is a node's.
type clock struct {
	offset time.Duration
	rate   float64
}

// span returns how long the node takes a stretch of time to be.
func (c clock) span(d time.Duration) time.Duration { return time.Duration(float64(d) * c.rate) }

// mark is a rank's last call on a lane.
type mark struct {
	moment
	duration time.Duration
}

// tracer keeps a rank's events as the library does.
type tracer struct {
	*profile.Trace
	clock
	// origin is the job's time at which the rank left init.
	origin time.Duration
	met    mark
}

func (t *tracer) pass(e profile.Event, lane *mark, now mark, kept bool) {
	own, then := *lane, *lane
	if *lane = now; !kept {
		return
	}
	if t.met.at > own.at {
		then = t.met
	}
	mpi := now.busy - then.busy - then.duration
	e.Begins, e.Ends, e.Entry, e.Duration = true, true, t.span(now.at-t.origin), t.span(now.duration)
	e.MPI, e.Compute = t.span(mpi), t.span(now.at-then.at-then.duration-mpi)
	if e.Visit = min(e.Compute, packing+now.at&4095); then == own {
		e.Previous = t.span(then.duration)
	} else {
		e.Earlier = t.span(then.at - own.at + then.duration)
	}
	if t.Chance(&e) >= lot(int(e.Sequence)) {
		t.Events = append(t.Events, e)
	}
}

// trace returns the events of a rank that has left init at origin.
func (j *job) trace(rank int, c clock, origin time.Duration) *profile.Trace {
	const ticksPerNano, uptime = 3, 1000 * time.Hour
	r := &j.ranks[rank]
	t := tracer{clock: c, origin: origin, Trace: &profile.Trace{
		Origin: uint64(ticksPerNano * (uptime + c.offset + c.span(origin))), Tick: 1.0 / ticksPerNano,
		Covers: c.span(r.at - origin), Threshold: time.Duration(float64(2*j.step) / j.lots),
	}}
	var sends, receives [directions]mark
	start := mark{moment: moment{at: origin}}
	for d := range directions {
		sends[d], receives[d] = start, start
	}
	all := start
	for _, p := range j.phases {
		own := p.entries[rank]
		if p.swap < 0 {
			now := mark{own, leave(p.exit, own.at) - own.at}
			t.pass(profile.Event{
				Kind: profile.All, Function: allreduce, Site: int32(reduceSites - 1 - p.swap), SizeClass: 4,
				Peer: profile.PeerNone, Sequence: p.sequence,
			}, &all, now, p.kept)
			t.met = now
			continue
		}
		half, d := p.swap/directions, p.swap%directions
		site, from := int32(haloSites+3*half), r.neighbours[d^1]
		t.pass(profile.Event{
			Kind: profile.Send, Function: send, Site: site + 1, SizeClass: sizeClass(haloBytes[d/2]),
			Peer: profile.Rank(r.neighbours[d]), Tag: int32(d), Sequence: p.sequence,
		}, &sends[d], mark{own, sending}, p.kept)
		t.pass(profile.Event{
			Kind: profile.Receive, Function: wait, Site: site + 2, SizeClass: profile.None,
			Peer: profile.Rank(from), Tag: int32(d), Sequence: p.sequence,
		}, &receives[d], mark{moment{own.at + sending, own.busy + sending}, received(own.at, p.entries[from].at) - own.at - sending}, p.kept)
	}
	t.pass(profile.Event{
		Kind: profile.Finalize, Function: finalize, Site: finalizeSite, SizeClass: profile.None, Peer: profile.PeerNone,
	}, &all, mark{moment: r.moment}, true)
	return t.Thinned(min(profile.EventsKept(j.Ranks), libraryEvents))
}
