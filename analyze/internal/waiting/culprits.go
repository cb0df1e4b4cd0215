package waiting

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting/waits"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Every rank causes a little waiting. These tell culprits from that noise.
const (
	// Ranks stand out if each causes this many times the median, and together this share of all ranks' time.
	standsOutBy, leastShare = 4, 0.05
	// Beside the first, one must cause this share of all ranks' time, or half as much as the first.
	leastOwnShare = 0.02
	// Where none stands out, all together must cause this share.
	leastMovingShare = 0.15
	// Nor does a delay count if it is less than this many seconds in all.
	leastDelay = 0.05

	// Where ranks outnumber CPUs, the scheduler makes noise. The shares are then so many times as large,
	// unless a rank stands out by far. Delays as short as a wake-up count only if they show in its total.
	crowdedNoise, standsOutByFar = 2, 20
	wakeUp, showsInTotal         = 300e-6, 0.2

	// A culprit is moving if its compute time is within this share of the median.
	evenWithin = 0.15
)

func inShortDelays(c *waits.Cause) (seconds float64) {
	for _, d := range c.Delays {
		if d.Excess < wakeUp {
			seconds += d.Seconds
		}
	}
	return seconds
}

// significant returns the causes that are worth reporting, the largest first.
func (w *Analysis) significant(x *explainer) []*waits.Cause {
	causes := slices.Clone(w.result.Causes)
	slices.SortFunc(causes, func(a, b *waits.Cause) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Process.Rank, b.Process.Rank))
	})
	ranks := len(view.RankNumbers(w.view.Job.Ranks, func(p *profile.Process) bool { return p.Trace != nil }))
	var median float64
	if ranks/2 < len(causes) {
		median = causes[ranks/2].Seconds
	}
	all := view.RankSeconds(w.view.Job)
	causes = slices.DeleteFunc(causes, func(c *waits.Cause) bool {
		// A region gets its share of that.
		ours := lostToReplay(c.Process) * x.narrowed[c.Process.Rank].Wall.Seconds() / max(c.Process.Wall, 1).Seconds()
		return ours > leastDelay/10 && max(c.Excess(), c.Seconds/float64(max(ranks-1, 1))) < ours+leastDelay
	})
	if view.OutnumberCPUs(w.view.Job) {
		causes = slices.DeleteFunc(causes, func(c *waits.Cause) bool {
			_, distance := x.computeTimes.PlaceOf(x.narrowed[c.Process.Rank])
			return *distance < showsInTotal*x.computeTimes.Median && inShortDelays(c) > c.Seconds/2
		})
		if len(causes) > 0 && causes[0].Seconds < standsOutByFar*median {
			all *= crowdedNoise
		}
	}
	// leading returns how many pass a test, and what they cause.
	leading := func(test func(seconds float64) bool) (n int, sum float64) {
		for ; n < len(causes) && test(causes[n].Seconds); n++ {
			sum += causes[n].Seconds
		}
		return n, sum
	}
	floor := leastDelay * float64(ranks-1)
	n, sum := leading(func(seconds float64) bool {
		return seconds >= standsOutBy*median && seconds >= min(max(leastOwnShare*all, floor), causes[0].Seconds/2)
	})
	if sum < max(leastShare*all, floor) {
		n, sum = 0, 0
	}
	if _, total := leading(func(float64) bool { return true }); n < len(causes) && total-sum >= max(leastMovingShare*all, floor) {
		next := causes[n].Seconds
		n, _ = leading(func(seconds float64) bool { return seconds >= next/4 })
	}
	return causes[:n]
}

// Culprits returns the ranks that made others wait, the worst first, or nil if the waiting is not known.
func (w *Analysis) Culprits() []report.Culprit {
	if w == nil {
		return nil
	}
	all := newExplainer(w)
	causes := w.significant(all)
	list, processes := make([]report.Culprit, len(causes)), make([]*profile.Process, len(causes))
	for i, cause := range causes {
		processes[i] = cause.Process
	}
	view.EachBatch(processes, func(tables *view.Reader, batch []int) {
		x := *all
		x.tables, x.paths = tables, map[nodeStack]callPath{}
		for _, i := range batch {
			list[i] = x.culprit(causes[i])
		}
	})
	return list
}

func (x *explainer) culprit(cause *waits.Cause) report.Culprit {
	p := cause.Process
	c := report.Culprit{
		Rank: int(p.Rank), Host: p.Node.Host.Name, Estimated: x.result.Estimated(),
		WaitingCausedSeconds: cause.Seconds, DirectSeconds: min(cause.Direct, cause.Seconds), WaitedIn: x.siteShares(cause.Places(), cause.Seconds/100),
	}
	lateFor := map[int]float64{}
	for _, d := range cause.Delays {
		lateFor[x.place(p, d.Late)] += d.Seconds
	}
	c.LateFor = &x.siteShares(lateFor, 0)[0]
	if _, distance := x.computeTimes.PlaceOf(x.narrowed[p.Rank]); distance != nil {
		c.Moving = max(*distance, -*distance) <= evenWithin*x.computeTimes.Median && lateByTurns(cause, *distance)
	}
	x.explain(&c, cause)
	return c
}

// lateByTurns reports whether a rank's delays are far more than its distance from the median accounts for.
func lateByTurns(cause *waits.Cause, distance float64) bool {
	return distance < cause.Excess()/2
}

// lostToReplay returns the most seconds by which the profiler's own replay can have delayed a rank.
// On a node with a core to spare, the rank has hardly waited for one.
func lostToReplay(p *profile.Process) float64 {
	var queued time.Duration
	for _, t := range p.Threads {
		if t.Usage != nil && t.Usage.Queued != nil {
			queued += *t.Usage.Queued
		}
	}
	return (min(p.Node.Replaying.CPU, queued) + p.Node.Replaying.Stalls/time.Duration(max(len(p.Node.Processes), 1))).Seconds()
}

// siteShares lists the places that have at least so many seconds.
func (w *Analysis) siteShares(seconds map[int]float64, least float64) []report.SiteShare {
	list := []report.SiteShare{}
	for _, place := range stats.TopKeys(seconds, len(seconds), cmp.Compare) {
		if s := (report.SiteShare{Name: w.sites[place].Function, Seconds: seconds[place]}); s.Seconds >= least {
			s.Caller, s.File, s.Line = w.sites[place].Position()
			list = append(list, s)
		}
	}
	return list
}
