// Package waits finds out from a job's traces who waited for whom, and follows
// each wait to the rank whose extra work caused it. docs/waiting.md gives the method.
//
// It goes in five steps: match the two sides of each event, align the hosts'
// clocks, find what held up each call, explain each hold in the order of time,
// and pass the costs back in the opposite order. Times are in seconds.
package waits

import "github.com/gprof-mpi/gprof-mpi/profile"

// Kind is a kind of waiting, as reports spell it.
type Kind string

// The kinds.
const (
	Collective   Kind = "collective"
	LateRoot     Kind = "late-root"
	EarlyReduce  Kind = "early-reduce"
	LateSender   Kind = "late-sender"
	LateReceiver Kind = "late-receiver"
	Request      Kind = "request"
	Polling      Kind = "polling"
	OneSided     Kind = "one-sided"
	Finalize     Kind = "finalize"
)

// Options says how to add up costs. Every wait is followed all the same, since it may explain others.
type Options struct {
	// Counts says whether the waiting in an event is of interest.
	Counts func(*profile.Process, *profile.Event) bool
	// Place numbers the place in the code of an event, equally on all ranks.
	Place func(*profile.Process, *profile.Event) int
}

// Result is what Analyze found.
type Result struct {
	Waits []Wait
	// Causes has every rank that caused any of those that count, in rank order.
	Causes []*Cause
	// Sampled says that some events were dropped, so that all sums are estimates.
	Sampled bool
	// Crowded says that most ranks had to share their cores, so that lacking one made no rank a cause.
	Crowded bool
	// NoCore is the share of each rank's compute time in which it was ready to run and had no core.
	NoCore map[profile.Rank]float64
	// ClockError is the most by which two hosts' clocks may be misaligned.
	ClockError float64
}

// Wait is the waiting in one call.
type Wait struct {
	Process *profile.Process
	Event   *profile.Event
	Kind    Kind
	// Length is how long the call waited, from its entry on. Seconds is that, scaled up for dropped calls.
	Length, Seconds float64
}

// Cause is the waiting that goes back to one rank.
type Cause struct {
	Process *profile.Process
	// Direct is the part of Seconds in which ranks waited for this very rank.
	Seconds, Direct float64
	// Places says where the waiting was, for the few places with the most in the whole job.
	Places map[int]float64
	Delays []*Delay
}

// Delay is a stretch in which a rank took longer than another, which then waited.
type Delay struct {
	// Late ends the stretch. The stretch before Waited is the one that it was compared with.
	Late   *profile.Event
	Waiter *profile.Process
	Waited *profile.Event
	// Excess is by how much it was longer, and Seconds the waiting that came of it.
	Excess, Seconds float64
}

// Analyze works on the ranks that have a trace, and returns nil if none has.
func Analyze(job *profile.Job, o Options) *Result {
	a := newAnalysis(job)
	if len(a.ranks) == 0 {
		return nil
	}
	m := a.match()
	a.alignClocks(m)
	a.findHolds(m)
	a.explain(o)
	a.count(o)
	r := &Result{Sampled: a.sampled, Crowded: a.crowded, ClockError: a.clockError, NoCore: map[profile.Rank]float64{}}
	for _, rank := range a.ranks {
		r.NoCore[rank.Rank] = rank.noCore
	}
	for _, c := range a.calls {
		if c.waiting > 0 {
			r.Waits = append(r.Waits, Wait{c.rank.Process, c.Event, c.kind, c.length, c.trim * c.waiting})
		}
	}
	r.Causes = a.passCosts(o)
	return r
}
