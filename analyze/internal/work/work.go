// Package work says which of the program's functions ran between its MPI calls. docs/internals/prediction.md gives the method.
//
// Most gaps are shorter than the time between two samples. So gaps that run the same code for about as long pool their samples.
package work

import (
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Work divides the gaps of a graph among call paths. Any goroutine may use it.
type Work struct {
	// Paths lists the call paths that parts refer to.
	Paths []Path

	g *graph.Graph
	// placeOf and mixOf have an entry for each call. The second indexes mixes.
	placeOf, mixOf []int32
	mixes          []mix
	sampleCost     time.Duration
	// samplePaths holds the path of each of a line's samples, and lineMixes their mix once it has been needed.
	samplePaths [][]PathID
	lineMixes   []atomic.Pointer[mix]
}

// Part is the time that a gap spent in the innermost function of a path.
type Part struct {
	Path PathID
	Time time.Duration
}

// Of looks at the samples of a graph.
func Of(g *graph.Graph) *Work {
	w := &Work{g: g, samplePaths: make([][]PathID, len(g.Lines)), lineMixes: make([]atomic.Pointer[mix], len(g.Lines))}
	paths := newPathTable()
	for i := range g.Lines {
		line := &g.Lines[i]
		w.samplePaths[i] = make([]PathID, len(line.Samples))
		for n, s := range line.Samples {
			w.samplePaths[i][n] = paths.of(line.Process.Node, s.Stack)
			if holder, held := line.Holders[s]; held {
				w.samplePaths[i][n] = paths.heldBy(w.samplePaths[i][n], paths.of(line.Process.Node, holder))
			}
		}
	}
	var places int
	w.placeOf, places = numberPlaces(g)
	w.sampleCost = w.measureSampleCost()
	w.divideGaps(places, paths)
	w.Paths = paths.list
	return w
}

// Place returns the same number for the calls, on any rank, that come from the same call site after the same call site.
// Their gaps run the same code.
func (w *Work) Place(id graph.CallID) int32 { return w.placeOf[id] }

// Samples returns how many samples the division of a call's gap rests on. Most may be from gaps like it.
func (w *Work) Samples(id graph.CallID) int { return w.mixes[w.mixOf[id]].samples }

// PartsOfLead is the same for the time outside MPI in the lead of a call.
func (w *Work) PartsOfLead(list []Part, id graph.CallID) []Part {
	const fewestOwnSamples = 4
	c, lead := &w.g.Calls[id], w.g.Lead(id)
	outside := max(lead.Span.Length()-lead.MPI, 0)
	off := offCPU(c, outside)
	var own tally
	w.addSamples(&own, c.Line, lead.Span)
	if own.samples >= fewestOwnSamples {
		list = own.mix().reducedTo(own.coverage(outside-off.Time)).divide(list, outside-off.Time)
	} else {
		list = w.mixOfLine(c.Line).divide(list, outside-off.Time)
	}
	return appendPart(list, off)
}

func (w *Work) mixOfLine(line int32) *mix {
	if known := w.lineMixes[line].Load(); known != nil {
		return known
	}
	var all tally
	w.addSamples(&all, line, profile.Span{To: w.g.Run.To})
	m := all.mix()
	w.lineMixes[line].Store(&m)
	return &m
}

// split divides a call's gap into the time on the CPU and the rest.
func (w *Work) split(id graph.CallID) (running time.Duration, off Part) {
	length := max(w.g.Gap(id).Length(), 0)
	off = offCPU(&w.g.Calls[id], length)
	return length - off.Time, off
}

func offCPU(c *graph.Call, most time.Duration) Part {
	if c.Has(graph.Slept) {
		return Part{Asleep, min(c.OffCPU, most)}
	}
	return Part{NoCore, min(c.OffCPU, most)}
}

func appendPart(list []Part, p Part) []Part {
	if p.Time <= 0 {
		return list
	}
	return append(list, p)
}

// TimeIn returns a function that gives the time of a call's gap in some paths. Any goroutine may call it.
func (w *Work) TimeIn(paths []bool) func(graph.CallID) time.Duration {
	shares := make([]float64, len(w.mixes))
	for i := range w.mixes {
		for _, s := range w.mixes[i].shares {
			if paths[s.path] {
				shares[i] += s.share
			}
		}
	}
	return func(id graph.CallID) time.Duration {
		running, off := w.split(id)
		inside := time.Duration(min(shares[w.mixOf[id]], 1) * float64(running))
		if paths[off.Path] {
			inside += off.Time
		}
		return inside
	}
}

// TimeOfParts adds up the parts that lie in some paths.
func TimeOfParts(parts []Part, paths []bool) (sum time.Duration) {
	for _, part := range parts {
		if paths[part.Path] {
			sum += part.Time
		}
	}
	return sum
}

// Tally adds up gaps by path, at a cost for each that does not depend on its number of parts. It is for one goroutine.
type Tally struct {
	work   *Work
	byMix  map[int32]float64
	byPath map[PathID]float64
}

// NewTally returns an empty tally.
func (w *Work) NewTally() *Tally {
	return &Tally{work: w, byMix: map[int32]float64{}, byPath: map[PathID]float64{}}
}

// Add adds a call's gap, times a factor that may be negative.
func (t *Tally) Add(id graph.CallID, factor float64) {
	running, off := t.work.split(id)
	t.byMix[t.work.mixOf[id]] += factor * running.Seconds()
	if off.Time > 0 {
		t.byPath[off.Path] += factor * off.Time.Seconds()
	}
}

// AddLead does the same for the lead of a call.
func (t *Tally) AddLead(id graph.CallID, factor float64) {
	for _, part := range t.work.PartsOfLead(nil, id) {
		t.byPath[part.Path] += factor * part.Time.Seconds()
	}
}

// Seconds returns the sum for each path that has one.
func (t *Tally) Seconds() map[PathID]float64 {
	seconds := maps.Clone(t.byPath)
	for _, index := range slices.Sorted(maps.Keys(t.byMix)) { // so that the sums come out the same each time
		for _, s := range t.work.mixes[index].shares {
			seconds[s.path] += s.share * t.byMix[index]
		}
	}
	return seconds
}

// Division returns what Parts is made of, for a reader of many gaps: the time on the CPU, the rest, and a number that is
// the same for all gaps whose time on the CPU divides alike.
func (w *Work) Division(id graph.CallID) (running time.Duration, off Part, mix int32) {
	running, off = w.split(id)
	return running, off, w.mixOf[id]
}

// Shares yields each path's share of the time on the CPU, given a number from Division.
func (w *Work) Shares(mix int32) iter.Seq2[PathID, float64] {
	return func(yield func(PathID, float64) bool) {
		for _, s := range w.mixes[mix].shares {
			if !yield(s.path, s.share) {
				return
			}
		}
	}
}
