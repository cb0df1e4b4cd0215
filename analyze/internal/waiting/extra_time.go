package waiting

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting/delays"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
)

// pathTimes is time by call path.
type pathTimes map[work.PathID]float64

// inOrder returns the paths, so that sums over them come out the same each time.
func (t pathTimes) inOrder() []work.PathID { return slices.Sorted(maps.Keys(t)) }

func (t pathTimes) sum() (seconds float64) {
	for _, path := range t.inOrder() {
		seconds += t[path]
	}
	return seconds
}

// subtract takes off so many seconds, in the proportions of another.
func (t pathTimes) subtract(seconds float64, mix pathTimes) {
	factor := seconds / max(mix.sum(), 1e-12)
	for path, part := range mix {
		t[path] -= factor * part
	}
}

// explainer finds out what culprits did in their extra time. Any goroutine may use it.
type explainer struct {
	*Analysis
	ordinary []*rank // never empty
	// usualAt is what ordinary ranks do in the gaps at each place when they have no excess, and usual what one does in the whole run.
	// Neither has the lack of a core, which is excused in them.
	usualAt map[int32]pathTimes
	usual   pathTimes
	// hasSleep says that the traces have recorded some.
	hasSleep bool
	// medians returns each function's time on the middle rank, or the lower of the two.
	medians func() map[string]float64
	// usualUnsampled returns the same for the seconds of CPU time that are in no sample.
	usualUnsampled func() float64
	// lessUsualRun returns what the ordinary ranks do in the whole run, in the mean and negated.
	lessUsualRun func() ownPaths

	mutex         sync.Mutex
	mediansWithin map[string]float64
}

func (w *Analysis) newExplainer() *explainer {
	ordinary := w.ordinaryRanks()
	x := &explainer{Analysis: w, ordinary: ordinary, usualAt: map[int32]pathTimes{}, mediansWithin: map[string]float64{}}
	x.lessUsualRun = sync.OnceValue(func() ownPaths {
		usual, tables := ownPaths{}, new(view.Reader)
		for _, r := range ordinary {
			usual.addRun(r.narrowed, tables, -1/float64(len(ordinary)))
		}
		return usual
	})
	x.medians = sync.OnceValue(func() map[string]float64 { return medianTimes(w.view.Job) })
	x.usualUnsampled = sync.OnceValue(func() float64 {
		var all []float64
		for _, p := range w.view.Whole.Ranks {
			all = append(all, view.UnsampledCPU(p).Seconds())
		}
		return stats.NthWithZeros(all, len(all), (len(all)-1)/2)
	})
	x.hasSleep = slices.ContainsFunc(w.graph.Calls, func(c graph.Call) bool { return c.Has(graph.Slept) && !c.Has(graph.Closing) })
	byPlace, all := map[int32]*work.Tally{}, w.work.NewTally()
	for _, r := range ordinary {
		w.eachGap(r, func(id graph.CallID) {
			w.addGap(all, id, w.graph.Stands(id)/float64(len(ordinary)))
			if length := w.graph.Gap(id).Length(); length > 0 && w.delays.Excess[id] <= length/8 {
				stats.Cached(byPlace, w.work.Place(id), w.work.NewTally).Add(id, 1)
			}
		})
	}
	for place, tally := range byPlace {
		x.usualAt[place] = tally.Seconds()
		delete(x.usualAt[place], work.NoCore)
	}
	x.usual = all.Seconds()
	delete(x.usual, work.NoCore)
	return x
}

// ordinaryRanks returns a few whose work is nearest to the median. They are neither culprits nor masters, unless all ranks are.
func (w *Analysis) ordinaryRanks() []*rank {
	const enough = 16
	isCulprit := among(w.culprits)
	ranks := slices.DeleteFunc(slices.Clone(w.inOrder), func(r *rank) bool { return isCulprit(r) || w.excessOf(r).Master })
	if len(ranks) == 0 {
		ranks = slices.Clone(w.inOrder)
	}
	slices.SortFunc(ranks, func(a, b *rank) int {
		return cmp.Or(cmp.Compare(math.Abs(w.excessOf(a).Net), math.Abs(w.excessOf(b).Net)), a.firstLine-b.firstLine)
	})
	return ranks[:min((len(ranks)+1)/2, enough)]
}

// eachGap visits the calls of a rank's working lines.
func (w *Analysis) eachGap(r *rank, visit func(graph.CallID)) {
	for _, line := range w.graph.Lines[r.firstLine:r.endLine] {
		for id := line.First; id < line.End && !line.Listens; id++ {
			visit(id)
		}
	}
}

func (w *Analysis) addGap(to *work.Tally, id graph.CallID, factor float64) {
	switch {
	case factor == 0:
	case w.graph.HasLead(id):
		to.AddLead(id, factor)
	default:
		to.Add(id, factor)
	}
}

// extraTime looks at the very gaps in which a culprit was late, each by the waiting that came of it, and takes off what
// ordinary ranks do there. It returns what is left, in any unit, and the seconds of excess in those gaps.
//
// The excused lack of a core is left out of both sides. It falls on a few gaps, and there it would outweigh all that was computed.
func (x *explainer) extraTime(r *rank) (extra pathTimes, seconds float64) {
	g := x.graph
	compared, uncompared, whole := x.work.NewTally(), x.work.NewTally(), x.work.NewTally()
	allowedAt := map[int32]float64{}
	var allowedElsewhere, excused, excusedElsewhere float64
	x.eachGap(r, func(id graph.CallID) {
		x.addGap(whole, id, g.Stands(id))
		excess := x.delays.ExcessWork[id]
		if x.costs.OfGap[id] <= 0 || excess <= 0 {
			return
		}
		length, _ := delays.Outside(g, id)
		worked := x.delays.WorkBefore(id)
		factor := float64(x.costs.OfGap[id]) / x.delays.Excess[id].Seconds()
		allowed := factor * (worked - excess).Seconds()
		seconds += g.Stands(id) * excess.Seconds()
		if place := x.work.Place(id); x.usualAt[place] != nil && !g.HasLead(id) {
			compared.Add(id, factor)
			allowedAt[place] += allowed
			excused += factor * (length - worked).Seconds()
		} else {
			x.addGap(uncompared, id, factor)
			allowedElsewhere += allowed
			excusedElsewhere += factor * (length - worked).Seconds()
		}
	})
	extra = compared.Seconds()
	extra[work.NoCore] = max(extra[work.NoCore]-excused, 0)
	for _, place := range slices.Sorted(maps.Keys(allowedAt)) {
		extra.subtract(allowedAt[place], x.usualAt[place])
	}

	// Where no ordinary rank runs the same code, the time that was allowed is in the paths that they spend as long in over the whole run.
	late, own, ordinary := pathTimes(uncompared.Seconds()), whole.Seconds(), pathTimes{}
	late[work.NoCore] = max(late[work.NoCore]-excusedElsewhere, 0)
	for path, spent := range late {
		extra[path] += spent
		ordinary[path] = spent * min(x.usual[path]/max(own[path], 1e-12), 1)
	}
	if ordinary.sum() < allowedElsewhere/100 {
		ordinary = late
	}
	extra.subtract(allowedElsewhere, ordinary)
	// Leads overlap, so their sum can be too high.
	p := x.view.Original[r.narrowed.Rank]
	return extra, min(seconds, view.OwnTime(p).Seconds()*float64(r.endLine-r.firstLine))
}
