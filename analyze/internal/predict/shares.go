package predict

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Names for the time on a critical path that lies in no known function.
const (
	asleepName = "[asleep]"
	noCoreName = "[no core]"
	offCPUName = "[off CPU]"
)

// IsFunction reports whether a name on a critical path is that of a function.
func IsFunction(name string) bool {
	return !slices.Contains([]string{asleepName, noCoreName, offCPUName, frames.UnknownCode}, name)
}

// pathTally adds up a critical path by function, with the changes of a plan.
type pathTally struct {
	plan   *plan
	gaps   *work.Tally
	byName map[string]float64
	// before and after hold the seconds of each piece.
	before, after []float64
}

func (p *plan) newTally() *pathTally {
	return &pathTally{p, p.r.work.NewTally(), map[string]float64{}, make([]float64, len(p.pieces)), make([]float64, len(p.pieces))}
}

// add takes an activity, and for how long it lay on the path with the changes.
func (t *pathTally) add(a activity, length time.Duration) {
	g := t.plan.r.g
	if length <= 0 {
		return
	}
	if a.transfer {
		asleep := min(g.Calls[a.call].Overslept(), length)
		t.byName[asleepName] += asleep.Seconds()
		t.byName[cmp.Or(functionOf(g, a.call).Name, frames.UnknownCode)] += (length - asleep).Seconds()
		return
	}
	recorded := g.WorkBefore(a.call)
	changed := t.plan.change.work(a.call, recorded)
	if changed == 0 {
		t.byName[frames.UnknownCode] += length.Seconds()
		return
	}
	factor := ratioOf(length, changed)
	if g.HasLead(a.call) {
		t.gaps.AddLead(a.call, factor)
	} else {
		t.gaps.Add(a.call, factor)
	}
	inPieces := recorded
	for i := range t.plan.pieces {
		before, after := t.plan.times(&t.plan.pieces[i], a.call, recorded)
		inPieces += after - before
		t.before[i] += factor * before.Seconds()
		t.after[i] += factor * after.Seconds()
	}
	// Less work loses its core for less time.
	t.byName[noCoreName] += factor * (changed - inPieces).Seconds()
}

func (t *pathTally) seconds() map[string]float64 {
	byPath := t.gaps.Seconds()
	byName := maps.Clone(t.byName)
	for _, id := range slices.Sorted(maps.Keys(byPath)) {
		seconds := byPath[id]
		for i, pc := range t.plan.pieces {
			if pc.paths != nil && pc.paths[id] && t.before[i] > 0 {
				seconds *= t.after[i] / t.before[i]
			}
		}
		byName[nameOfPath(t.plan.r.work, id)] += seconds
	}
	for i, pc := range t.plan.pieces {
		if t.before[i] == 0 { // the path meets only the shares that balancing gave out
			byName[t.plan.nameOf(pc.set)] += t.after[i]
		}
	}
	return byName
}

// nameOfPath returns a path's own function, or its innermost if all are the runtime's.
func nameOfPath(w *work.Work, id work.PathID) string {
	if id <= work.NoCore {
		return [...]string{frames.UnknownCode, asleepName, noCoreName}[id]
	}
	return cmp.Or(w.OwnFunction(id), w.Paths[id].Function)
}

// nameOf returns one of a set's functions.
func (p *plan) nameOf(set functionSet) string {
	return p.functions[slices.IndexFunc(p.functions, func(name string) bool { return set&setOf(p.functions, name) != 0 })]
}

// PathByFunction returns the recorded run's critical path, which adds up to a number of seconds.
// If within is not nil, only the calls for which it holds count, with the work before them. That takes a complete graph.
func (r *Replayer) PathByFunction(seconds float64, within func(graph.CallID) bool) []report.PathShare {
	p := &plan{r: r}
	switch {
	case r.g.Complete:
		return sharesOf(p.followed(recorded{r.g, linkThreads(r.g)}, within), seconds, false)
	case within != nil:
		return nil
	}
	return sharesOf(p.estimated(busiest(r.works(), nil), r.g.Run.Length()), seconds, true)
}

// pathOf returns the critical path of an outcome of the plan, in a run that took wall seconds.
// If shared cores hold the run at a higher ratio than the outcome's, the rest is time without a core.
func (p *plan) pathOf(o outcome, wall, ratio float64) []report.PathShare {
	var replayed map[string]float64
	if o.schedule != nil {
		replayed = p.followed(o.schedule, nil)
	} else {
		replayed = p.estimated(o.anchor, scaled(p.r.g.Run.Length(), o.ratio))
	}
	byName := map[string]float64{noCoreName: wall * (ratio - o.ratio)}
	for _, share := range sharesOf(replayed, wall*o.ratio, false) {
		byName[share.Function] += share.Seconds
	}
	return sharesOf(byName, wall*ratio, o.schedule == nil)
}

func (p *plan) followed(t timing, within func(graph.CallID) bool) map[string]float64 {
	tally := p.newTally()
	if last := lastOf(p.r.g, t); last != none {
		followBack(p.r.g, t, last, func(a activity, s profile.Span) bool {
			if within == nil || within(a.call) {
				tally.add(a, s.Length())
			}
			return true
		})
	}
	return tally.seconds()
}

// estimated takes the path of a run of some length to be the anchor's work, and what went on while that was in MPI.
func (p *plan) estimated(anchor int32, run time.Duration) map[string]float64 {
	r := p.r
	byName, own := p.workByFunction(anchor), r.works()[anchor]
	if p.change.Saved != nil {
		own -= p.change.Saved[anchor]
	}
	tally, probes := p.newTally(), probesOf(r.g, anchor)
	for _, probe := range probes {
		for _, a := range probe.activities {
			tally.add(a, scaled(time.Second, a.ratio(r.g, &p.change)/float64(len(probe.activities))))
		}
	}
	rest := tally.seconds()
	if len(probes) == 0 {
		rest = map[string]float64{frames.UnknownCode: 1}
	}
	for _, share := range sharesOf(rest, (run - own).Seconds(), true) {
		byName[share.Function] += share.Seconds
	}
	return byName
}

// workByFunction divides a line's work in the whole run by its samples, with the changes of the plan.
func (p *plan) workByFunction(index int32) map[string]float64 {
	line := &p.r.g.Lines[index]
	ownFrames, sets := frames.NewOwnFrames(line.Process.Node), stackSets(line.Process.Node, p.functions)
	byName, own := map[string]float64{}, lineSamples{}
	var tables profile.Reader
	samples := slices.Collect(line.Work(&tables))
	for _, s := range samples {
		own.all, own.count = own.all+s.CPU, own.count+s.Count
	}
	sampled := own.all
	own.findRunning(line.Process, p.r.works()[index])
	for _, s := range samples {
		seconds := s.CPU.Seconds() * ratioOf(own.running, sampled)
		if s.Stack >= 0 {
			seconds *= p.factorOn(index, sets[s.Stack])
		}
		byName[cmp.Or(ownFrames.Of(s.Stack).Function, frames.UnknownCode)] += seconds
	}
	if own.count == 0 {
		byName[frames.UnknownCode] = own.running.Seconds()
	}
	offCPU := p.r.works()[index] - own.running
	if p.savedOnCPU != nil {
		offCPU -= p.change.Saved[index] - p.savedOnCPU[index]
	}
	byName[offCPUNameOf(p.r.g, line)] += offCPU.Seconds()
	return byName
}

// factorOn returns by how much the plan stretches a line's time in a set of functions.
func (p *plan) factorOn(line int32, set functionSet) float64 {
	for _, pc := range p.pieces {
		if pc.set == set && pc.balanced {
			return pc.factor * ratioOf(pc.evenTotals[line], pc.totals[line])
		} else if pc.set == set {
			return pc.factor
		}
	}
	return 1
}

// offCPUNameOf tells why a line is off the CPU, if its calls in the graph mostly agree.
func offCPUNameOf(g *graph.Graph, line *graph.Line) string {
	var asleep, noCore time.Duration
	for id := line.First; id < line.End; id++ {
		if c := &g.Calls[id]; c.Has(graph.Slept) {
			asleep += c.OffCPU
		} else {
			noCore += c.OffCPU
		}
	}
	switch {
	case asleep/4 > noCore:
		return asleepName
	case noCore/4 > asleep && len(g.Windows) > 0: // a sampled trace does not tell sleep
		return noCoreName
	}
	return offCPUName
}

// sharesOf scales times to a total, and puts the largest first.
func sharesOf(byName map[string]float64, total float64, estimated bool) (shares []report.PathShare) {
	var sum float64
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if byName[name] > 0 && total > 0 {
			shares = append(shares, report.PathShare{Function: name, Seconds: byName[name], Estimated: estimated})
			sum += byName[name]
		}
	}
	for i := range shares {
		shares[i].Seconds *= total / sum
	}
	slices.SortFunc(shares, func(a, b report.PathShare) int {
		return stats.LongestFirst(a.Seconds, b.Seconds, a.Function, b.Function)
	})
	return shares
}
