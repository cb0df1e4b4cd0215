package analyze

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waits"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// waiting is what is known of a job's waiting. It is nil if nothing is, and its methods allow for that.
type waiting struct {
	*waits.Result
	view   *view
	byRank map[profile.Rank][]waits.Wait
	causes map[profile.Rank]*waits.Cause

	sites   []site // by the number of their place
	places  map[site]int
	located map[nodeSite]int
}

type nodeSite struct {
	node               *profile.Node
	function, location int32
}

func (w *waiting) place(p *profile.Process, e *profile.Event) int {
	key := nodeSite{p.Node, e.Function, e.Site}
	place, known := w.located[key]
	if !known {
		s := siteOf(p.Node, int(e.Function), int(e.Site))
		if place, known = w.places[s]; !known {
			place, w.places[s], w.sites = len(w.sites), len(w.sites), append(w.sites, s)
		}
		w.located[key] = place
	}
	return place
}

func (w *waiting) counts(p *profile.Process, e *profile.Event) bool {
	return w.view.holds(p, int(e.Region))
}

func waitingOf(v *view) *waiting {
	w := &waiting{
		view: v, byRank: map[profile.Rank][]waits.Wait{}, causes: map[profile.Rank]*waits.Cause{},
		places: map[site]int{}, located: map[nodeSite]int{},
	}
	if w.Result = waits.Analyze(v.whole, waits.Options{Counts: w.counts, Place: w.place}); w.Result == nil {
		return nil
	}
	for _, wait := range w.Waits {
		w.byRank[wait.Process.Rank] = append(w.byRank[wait.Process.Rank], wait)
	}
	for _, c := range w.Causes {
		w.causes[c.Process.Rank] = c
	}
	return w
}

// of returns all waits of a rank, within the view or not.
func (w *waiting) of(p *profile.Process) []waits.Wait {
	if w == nil {
		return nil
	}
	return w.byRank[p.Rank]
}

// inMPI returns the part of a wait that is part of its rank's MPI time.
func inMPI(w waits.Wait) float64 {
	if w.Kind == waits.Finalize || w.Event.Duration == 0 {
		return 0
	}
	return w.Seconds * (1 - float64(w.Event.Between)/float64(w.Event.Duration))
}

func traced(ranks []*profile.Process) bool {
	return slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p.Trace != nil })
}

// sumWaits adds up the ranks' waiting within the view. It returns nil if none of them has a trace.
func sumWaits[K comparable](w *waiting, ranks []*profile.Process, key func(*profile.Process, *profile.Event) K) map[K]float64 {
	if !traced(ranks) {
		return nil
	}
	seconds := map[K]float64{}
	for _, p := range ranks {
		for _, wait := range w.of(p) {
			if w.counts(p, wait.Event) {
				seconds[key(p, wait.Event)] += inMPI(wait)
			}
		}
	}
	return seconds
}

func (w *waiting) bySite(ranks []*profile.Process) map[site]float64 {
	return sumWaits(w, ranks, func(p *profile.Process, e *profile.Event) site {
		place := w.place(p, e) // may add to w.sites
		return w.sites[place]
	})
}

func (w *waiting) addToFunctions(list []Function, ranks []*profile.Process) {
	seconds := sumWaits(w, ranks, func(p *profile.Process, e *profile.Event) string { return p.Node.Functions[e.Function].Name })
	if seconds == nil {
		return
	}
	for i := range list {
		list[i].WaitingSeconds = new(min(seconds[list[i].Name], list[i].Seconds))
	}
}

func kindShares(seconds map[string]float64) []KindShare {
	list := []KindShare{}
	for _, kind := range largest(seconds, len(seconds), cmp.Compare) {
		list = append(list, KindShare{kind, seconds[kind]})
	}
	return list
}

func (w *waiting) split(p *profile.Process) *Split {
	if p.Trace == nil {
		return nil
	}
	s, inside, kinds := &Split{Estimated: w.Sampled}, map[string]float64{}, map[string]float64{}
	for _, wait := range w.of(p) {
		if !w.counts(p, wait.Event) {
			continue
		}
		in := inMPI(wait)
		s.Seconds, inside[string(wait.Kind)] = s.Seconds+in, inside[string(wait.Kind)]+in
		if kinds[string(wait.Kind)] += wait.Seconds - in; wait.Kind == waits.Finalize {
			s.FinalizeSeconds += wait.Seconds
		} else {
			s.BetweenPollsSeconds += wait.Seconds - in
		}
	}
	// Threads can wait at the same time, and an estimate can be too high.
	scale := min(p.MPI.Seconds()/max(s.Seconds, 1e-12), 1)
	for kind, seconds := range inside {
		kinds[kind] += scale * seconds
	}
	s.noCore = w.NoCore[p.Rank] * (p.Wall - p.MPI).Seconds()
	s.Seconds, s.Kinds = scale*s.Seconds, kindShares(kinds)
	if s.TransferSeconds = max(p.MPI.Seconds()-s.Seconds, 0); w.causes[p.Rank] != nil {
		s.CausedSeconds = w.causes[p.Rank].Seconds
	}
	return s
}

// total adds up the waiting of a report's ranks.
func (w *waiting) total(r *Report) *Waiting {
	if !traced(r.processes) {
		return nil
	}
	all, kinds := &Waiting{Split{Estimated: w.Sampled}, w.ClockError}, map[string]float64{}
	for i := range r.Ranks {
		s := r.Ranks[i].Waiting
		if s == nil {
			continue
		}
		all.Seconds += s.Seconds
		all.TransferSeconds += s.TransferSeconds
		all.BetweenPollsSeconds += s.BetweenPollsSeconds
		all.FinalizeSeconds += s.FinalizeSeconds
		all.CausedSeconds += s.CausedSeconds
		for _, k := range s.Kinds {
			kinds[k.Kind] += k.Seconds
		}
	}
	all.Kinds = kindShares(kinds)
	return all
}
