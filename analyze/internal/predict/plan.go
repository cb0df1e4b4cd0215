package predict

import (
	"maps"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// plan is changes to functions, turned into a Change.
type plan struct {
	r         *Replayer
	functions []string
	samples   []lineSamples
	pieces    []piece
	change    Change
	// savedOnCPU is the change's Saved, less the time without a core that goes with it.
	savedOnCPU []time.Duration
}

// piece is the time that lies in exactly one set of the changed functions. Since those may call one another, the pieces do not overlap.
type piece struct {
	set      functionSet
	factor   float64
	balanced bool
	// paths marks its call paths. It has none if it is in a system library, or no timed sample met it: then it is spread over all work.
	paths  []bool
	inGap  func(graph.CallID) time.Duration
	totals []time.Duration
	// A balanced piece has a new time in each gap, before the factor, and on each line.
	evenGaps, evenTotals []time.Duration
}

func functionsOf(changes report.Changes) []string {
	functions := slices.Clone(changes.Balance)
	for _, s := range changes.SpeedUp {
		functions = append(functions, s.Function)
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// ChangeOf returns the Change for changes to functions.
func (r *Replayer) ChangeOf(changes report.Changes) (Change, error) {
	changes, err := r.resolve(changes)
	if err != nil {
		return Change{}, err
	}
	return r.planOf(changes).change, nil
}

func (r *Replayer) planOf(changes report.Changes) *plan {
	p := &plan{r: r, functions: functionsOf(changes)}
	if changes.IdealNetwork {
		p.change = r.IdealNetwork()
	}
	if len(p.functions) == 0 {
		return p
	}
	p.samples = samplesOfLines(r.g, r.works(), p.functions)
	pathSets, sets := make([]functionSet, len(r.work.Paths)), map[functionSet]bool{}
	for i, path := range r.work.Paths {
		if path.Function != "" {
			pathSets[i] = pathSets[path.Caller] | pathSets[path.Holder] | setOf(p.functions, path.Function)
			sets[pathSets[i]] = true
		}
	}
	for _, line := range p.samples {
		for set := range line.bySet {
			sets[set] = true
		}
	}
	delete(sets, 0)
	p.savedOnCPU = make([]time.Duration, len(r.g.Lines))
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		p.addPiece(set, pathSets, changes)
	}
	p.change.Work, p.change.Saved = p.work, slices.Clone(p.savedOnCPU)
	for line, saved := range p.savedOnCPU {
		if saved > 0 && !r.g.Complete {
			p.change.Saved[line] = scaled(saved, p.slowdownOf(line))
		}
	}
	return p
}

// slowdownOf returns how much longer a line's work takes than its time on the CPU, for lack of a core.
func (p *plan) slowdownOf(line int) float64 {
	l := &p.r.g.Lines[line]
	if offCPUNameOf(p.r.g, l) != noCoreName {
		return 1
	}
	return max(ratioOf(p.r.works()[line], p.samples[line].running), 1)
}

func (p *plan) addPiece(set functionSet, pathSets []functionSet, changes report.Changes) {
	g := p.r.g
	pc := piece{set: set, factor: 1, totals: totalsOf(p.samples, set)}
	for _, s := range changes.SpeedUp {
		if set&setOf(p.functions, s.Function) != 0 {
			pc.factor /= s.Factor
		}
	}
	pc.balanced = slices.ContainsFunc(changes.Balance, func(name string) bool { return set&setOf(p.functions, name) != 0 })
	if slices.Contains(pathSets, set) {
		pc.paths = make([]bool, len(pathSets))
		for i := range pathSets {
			pc.paths[i] = pathSets[i] == set
		}
		pc.inGap = p.r.work.TimeIn(pc.paths)
	} else {
		pc.inGap = func(id graph.CallID) time.Duration {
			return scaled(onCPU(&g.Calls[id], g.Gap(id).Length()), p.shareOn(&pc, g.Calls[id].Line))
		}
	}
	newTotals := pc.totals
	if pc.balanced {
		pc.evenGaps, pc.evenTotals = p.r.balance(pc.inGap, pc.totals)
		newTotals = pc.evenTotals
	}
	for line := range p.savedOnCPU {
		p.savedOnCPU[line] += pc.totals[line] - scaled(newTotals[line], pc.factor)
	}
	p.pieces = append(p.pieces, pc)
}

func (p *plan) shareOn(pc *piece, line int32) float64 {
	return min(ratioOf(pc.totals[line], max(p.samples[line].running, 1)), 1)
}

func onCPU(c *graph.Call, work time.Duration) time.Duration { return max(work-c.OffCPU, 0) }

// times returns a piece's time in the work before a call, as it was and as it would be.
func (p *plan) times(pc *piece, id graph.CallID, recorded time.Duration) (before, after time.Duration) {
	g, line := p.r.g, p.r.g.Calls[id].Line
	span := g.Lead(id).Span
	switch {
	case !g.HasLead(id):
		span, before = g.Gap(id), pc.inGap(id)
	case pc.paths == nil:
		before = scaled(onCPU(&g.Calls[id], recorded), p.shareOn(pc, line))
	default:
		before = work.TimeOfParts(p.r.work.PartsOfLead(nil, id), pc.paths)
	}
	switch {
	case !pc.balanced:
		after = before
	case g.HasLead(id) || p.r.isDelay(id): // it keeps no more than its share of the line's new total
		after = min(before, scaled(pc.evenTotals[line], ratioOf(span.Length(), g.Run.Length())))
	default:
		after = pc.evenGaps[id]
	}
	return before, scaled(after, pc.factor)
}

// work is the plan's Change.Work. A thread without a core of its own loses time in proportion to its work.
func (p *plan) work(id graph.CallID, recorded time.Duration) time.Duration {
	var added time.Duration
	for i := range p.pieces {
		before, after := p.times(&p.pieces[i], id, recorded)
		added += after - before
	}
	c := &p.r.g.Calls[id]
	if added < 0 && c.OffCPU > 0 && !c.Has(graph.Slept) {
		added = scaled(added, ratioOf(recorded, onCPU(c, recorded)))
	}
	return recorded + added
}
