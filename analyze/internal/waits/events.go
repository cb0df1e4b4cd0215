package waits

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

type analysis struct {
	ranks []*rank
	hosts int
	// calls holds those that were matched or sure to be kept, in the order in which they returned.
	calls []*call
	likes likes
	leads map[[2]likeKey]*float64

	sampled, crowded bool
	clockError       float64
}

type rank struct {
	*profile.Process
	Trace       *profile.Trace // the process's, or part of it
	index, host int
	events      []event
	noCore      float64 // the share of its compute time for which it had no core
	// hub marks a rank with far more peers than most, such as a master. Its work is not like theirs.
	hub bool
	history
}

// event is a profile.Event on its host's clock, and later on the job's.
type event struct {
	*profile.Event
	rank        *rank
	entry, exit float64
	blur        float64 // the error of that clock
	chance      float64
	call        *call  // if it Ends
	partner     *event // the other side of a message, if that was kept
	held        *call  // the last call that it was found to hold up
	delay       *Delay
}

// call is a call that may have waited, under the first of its events.
type call struct {
	*event
	holds []hold
	// matched is the best chance with which one of its events was kept with its other side, or 0.
	matched float64
	kind    Kind
	length  float64
	// waiting is length scaled up, and blamed the part of that which goes back to some rank's excess.
	waiting, blamed float64
	// trim is 1 unless waiting is known to be too high. counted is the same, or 0 if the call does not count.
	trim, counted float64
	place         int // in its rank's history
}

func (e *event) function() profile.Function { return e.rank.Node.Functions[e.Function] }

func (e *event) comm() uint64 { return e.rank.Comms[e.Comm].ID }

// cycle is the time since the last event of its lane began, or since the ranks last met.
func (e *event) cycle() float64 { return (e.Previous + e.MPI + e.Compute).Seconds() }

// together returns the chance that two events were both kept, or 0 if that is not known.
func together(a, b *event) float64 {
	if a.chance < 1 && b.chance < 1 && a.Sequence/profile.EventRun != b.Sequence/profile.EventRun {
		return 0
	}
	return min(a.chance, b.chance)
}

// blur returns the least difference between two events' times that means something.
func blur(a, b *event) float64 {
	const resolution = 1e-9
	if a.rank.host == b.rank.host {
		return resolution
	}
	return resolution + a.blur + b.blur
}

// The analysis takes some 10 µs and 1 KB for each event. So a large job is thinned to mostEvents
// in all, but to no fewer than fewestEvents a rank; its many ranks make up for that.
const mostEvents, fewestEvents = 1 << 17, 64

func newAnalysis(job *profile.Job) *analysis {
	a := &analysis{}
	hosts := map[string]*rank{} // the first rank of each
	for _, p := range job.Ranks {
		if p.Trace == nil {
			continue
		}
		r := &rank{Process: p, Trace: p.Trace.Thinned(max(mostEvents/len(job.Ranks), fewestEvents)), index: len(a.ranks), host: len(hosts)}
		if hosts[p.Node.Host.Name] == nil {
			hosts[p.Node.Host.Name] = r
		}
		first := hosts[p.Node.Host.Name]
		r.host = first.host
		r.load(first.Trace)
		r.noCore = r.contendedShare()
		a.ranks, a.sampled = append(a.ranks, r), a.sampled || r.Trace.Threshold > 0
	}
	if a.hosts = len(hosts); a.hosts > 0 {
		a.markHubs()
		a.crowded = median(a.ranks, func(r *rank) float64 { return r.noCore }) > crowdedFrom
	}
	return a
}

// load puts the rank's events on the clock of the first trace of its host, and joins those of one call.
func (r *rank) load(first *profile.Trace) {
	origin := float64(int64(r.Trace.Origin-first.Origin)) * first.Tick * 1e-9
	rate := first.Tick / r.Trace.Tick
	r.events = make([]event, len(r.Trace.Events))
	var last *call
	for i := range r.events {
		raw := &r.Trace.Events[i]
		e := &r.events[i]
		*e = event{Event: raw, rank: r, entry: origin + rate*raw.Entry.Seconds(), chance: r.Trace.Chance(raw)}
		if e.exit = e.entry + rate*raw.Duration.Seconds(); !raw.Ends {
			continue
		}
		if last == nil || last.Entry != raw.Entry || last.Function != raw.Function {
			last = &call{event: e}
		}
		e.call = last
	}
}

// crowdedFrom is the share of a typical rank's compute time without a core from which a job is crowded.
const crowdedFrom = 0.1

func (r *rank) contendedShare() float64 {
	var contended, compute float64
	for i := range r.events {
		e := &r.events[i]
		contended, compute = contended+e.Contended.Seconds()/e.chance, compute+e.Compute.Seconds()/e.chance
	}
	return contended / max(compute, 1e-9)
}

func (a *analysis) markHubs() {
	degrees, all := map[*rank]int{}, []int(nil)
	for _, r := range a.ranks {
		peers := map[profile.Rank]bool{}
		for i := range r.Calls {
			if c := &r.Calls[i]; c.MessagesSent+c.MessagesReceived > 0 && c.Peer >= 0 {
				peers[c.Peer] = true
			}
		}
		degrees[r], all = len(peers), append(all, len(peers))
	}
	slices.Sort(all)
	for _, r := range a.ranks {
		r.hub = degrees[r] > 2*max(all[len(all)/2], 1)
	}
}

// median returns the lower median of a list that is not empty.
func median[T any](list []T, value func(T) float64) float64 {
	values := make([]float64, len(list))
	for i, item := range list {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
