package waiting

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Culprits returns the ranks that made others wait, the worst first, or nil if the waiting is not known.
func (w *Analysis) Culprits() []report.Culprit {
	if w == nil {
		return nil
	}
	list := make([]report.Culprit, len(w.culprits))
	if len(list) == 0 {
		return list
	}
	processes := make([]*profile.Process, len(list))
	for i, r := range w.culprits {
		processes[i] = r.narrowed
	}
	x, usualSite, medianWork := w.newExplainer(), sync.OnceValue(w.usualSite), sync.OnceValue(w.medianWorkInView)
	missed := sync.OnceValue(w.missedCollectives)
	view.EachBatch(processes, func(tables *view.Reader, batch []int) {
		for _, i := range batch {
			list[i] = w.describeCulprit(w.culprits[i], usualSite, missed)
			list[i].Moving = w.isMoving(w.culprits[i], medianWork)
			x.explain(&list[i], w.culprits[i], tables)
		}
	})
	return list
}

func (w *Analysis) describeCulprit(r *rank, usualSite func() int32, missed func() map[*rank]int32) report.Culprit {
	p := r.narrowed
	c := report.Culprit{Rank: int(p.Rank), Host: p.Node.Host.Name, Estimated: !w.graph.Complete, WaitingCausedSeconds: r.caused}
	waitedIn, lateFor := map[int32]float64{}, map[int32]float64{}
	for line := r.firstLine; line < r.endLine; line++ {
		cost := &w.costs.Lines[line]
		c.DirectSeconds = min(c.DirectSeconds+cost.Direct, r.caused)
		stats.AddAll(waitedIn, cost.WaitedIn)
		stats.AddAll(lateFor, cost.LateFor)
	}
	if r.byTotals > 0 { // nothing shows where
		clear(waitedIn)
		lateFor, c.DirectSeconds = map[int32]float64{usualSite(): r.caused}, r.caused
	}
	c.WaitedIn = w.siteShares(waitedIn, r.caused/100)
	c.LateFor = &w.siteShares(lateFor, 0)[0]
	c.StillAwaited = c.LateFor.Name == "" // the end of its trace
	if !c.StillAwaited {
		return c
	}
	if site, found := missed()[r]; found {
		c.LateFor = &w.siteShares(map[int32]float64{site: c.LateFor.Seconds}, 0)[0]
	} else if len(c.WaitedIn) > 0 {
		c.LateFor = new(c.WaitedIn[0])
	}
	return c
}

// siteShares lists the user's own places that have at least so many seconds, whatever the ways to them.
func (w *Analysis) siteShares(seconds map[int32]float64, least float64) []report.SiteShare {
	type place struct {
		frames.Site
		through string
	}
	list, indexes := []report.SiteShare{}, map[place]int{}
	for _, site := range stats.TopKeys(seconds, len(seconds), cmp.Compare) {
		path := w.sites[site].Path
		i := stats.IndexOf(&list, indexes, place{path.Site, path.Through}, report.SiteShare{Name: path.Function, Origin: path.Origin()})
		list[i].Seconds += seconds[site]
	}
	slices.SortStableFunc(list, func(a, b report.SiteShare) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return slices.DeleteFunc(list, func(s report.SiteShare) bool { return s.Seconds < least })
}
