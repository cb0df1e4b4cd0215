package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waits"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// waiting is what is known of a job's waiting. It is nil if nothing is, and its methods allow for that.
type waiting struct {
	*waits.Result
	view   *view
	causes map[profile.Rank]*waits.Cause

	sites   []site // by the number of their place
	places  map[site]int
	located map[nodeSite]int
}

type nodeSite struct {
	node               *profile.Node
	function, location int32
}

// place numbers each site when it first sees it. Once the waits are analysed it only reads, so any goroutine may call it.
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

func waitingOf(v *view, progress func(done, total int)) *waiting {
	w := &waiting{
		view: v, causes: map[profile.Rank]*waits.Cause{},
		places: map[site]int{}, located: map[nodeSite]int{},
	}
	if w.Result = waits.Analyze(v.whole, waits.Options{Counts: w.counts, Place: w.place, Progress: progress}); w.Result == nil {
		return nil
	}
	for _, c := range w.Causes {
		w.causes[c.Process.Rank] = c
	}
	return w
}

func (w *waiting) notes() []report.Note {
	if w == nil || w.Swamped == nil {
		return nil
	}
	return []report.Note{{Kind: "sparse-trace", Message: fmt.Sprintf("There are too many peers on %s for a sample of the calls to show who waited for whom. "+
		"Much of that waiting counts as transfer, and a culprit may be missed: compare the ranks' compute times.", human.Ranks(w.Swamped))}}
}

// of returns all waits of a rank, within the view or not.
func (w *waiting) of(p *profile.Process) []waits.Wait {
	if w == nil {
		return nil
	}
	return w.Waits[p.Rank]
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

func kindShares(seconds map[string]float64) []report.KindShare {
	list := []report.KindShare{}
	for _, kind := range largest(seconds, len(seconds), cmp.Compare) {
		list = append(list, report.KindShare{Kind: kind, Seconds: seconds[kind]})
	}
	return list
}

func (w *waiting) split(p *profile.Process) *report.Split {
	if p.Trace == nil {
		return nil
	}
	s, inside, kinds := &report.Split{Estimated: w.Estimated()}, map[string]float64{}, map[string]float64{}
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
	s.Seconds, s.Kinds = scale*s.Seconds, kindShares(kinds)
	if s.TransferSeconds = max(p.MPI.Seconds()-s.Seconds, 0); w.causes[p.Rank] != nil {
		s.CausedSeconds = w.causes[p.Rank].Seconds
	}
	return s
}

// secondsWithoutCore returns the part of a rank's compute time in which it wanted a core.
func (w *waiting) secondsWithoutCore(p *profile.Process) float64 {
	return w.NoCore[p.Rank] * (p.Wall - p.MPI).Seconds()
}

// total adds up the waiting of a report's ranks.
func (w *waiting) total(r *Report) *report.Waiting {
	if !traced(r.processes) {
		return nil
	}
	all, kinds := &report.Waiting{Split: report.Split{Estimated: w.Estimated()}, ClockErrorSeconds: w.ClockError}, map[string]float64{}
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
