package waiting

import (
	"math"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting/delays"
)

// A culprit is moving only if its work is within this share of the median.
const evenWithin = 0.15

// isMoving reports whether a culprit is late only at times, and works about as long as the others within the view.
func (w *Analysis) isMoving(r *rank, medianWorkInView func() float64) bool {
	if r.narrowed != w.view.Original[r.narrowed.Rank] {
		work, excess := w.workInView(r)
		net := work - medianWorkInView()
		return math.Abs(net) <= evenWithin*(work-net) && net < excess/2 && w.isLateInView(r)
	}
	var outside float64
	for _, totals := range w.totals[r.firstLine:r.endLine] {
		outside += totals.Outside
	}
	excess := w.excessOf(r)
	return math.Abs(excess.Net) <= evenWithin*(excess.Work-excess.Net) && excess.Net*outside < excess.Gross*excess.Work/2
}

// workInView returns the seconds of a rank's work within the view, and of the excess in that.
func (w *Analysis) workInView(r *rank) (work, excess float64) {
	var inGaps float64
	w.eachGap(r, func(id graph.CallID) {
		if !w.counts(id) {
			return
		}
		length, _ := delays.Outside(w.graph, id)
		stands := w.graph.Stands(id)
		inGaps += stands * length.Seconds()
		work += stands * w.delays.WorkBefore(id).Seconds()
		excess += stands * w.delays.ExcessWork[id].Seconds()
	})
	// The rank's measured time is better than an estimate from some of its gaps.
	measured := (view.OwnTime(r.narrowed) - w.BetweenPolls(r.narrowed)).Seconds()
	scale := max(measured, 0) / max(inGaps, 1e-12)
	return scale * work, scale * excess
}

func (w *Analysis) medianWorkInView() float64 {
	all := make([]float64, len(w.inOrder))
	for i, r := range w.inOrder {
		all[i], _ = w.workInView(r)
	}
	return stats.NthWithZeros(all, len(all), (len(all)-1)/2)
}

// isLateInView reports whether most of the waiting that a culprit caused comes of gaps within the view.
func (w *Analysis) isLateInView(r *rank) bool {
	var within, all float64
	w.eachGap(r, func(id graph.CallID) {
		all += float64(w.costs.OfGap[id])
		if w.counts(id) {
			within += float64(w.costs.OfGap[id])
		}
	})
	return within > all/2
}
