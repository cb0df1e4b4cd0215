package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// How many entries the lists within a hotspot, a rank and a thread have at most.
const (
	mostLines        = 5
	mostCallers      = 3
	mostRankHotspots = 10
)

type codeKey struct{ function, module string }

type lineKey struct {
	file string
	line int
}

// tally adds up the samples of one function.
type tally struct {
	self, total float64
	samples     uint64
	lines       map[lineKey]float64
	callers     map[string]float64
	ranks       []rankTimes // of each batch
	lastStack   int         // so that a recursive function counts once in each
}

// rankTimes is the self time of a function on the ranks with some indexes.
type rankTimes struct {
	indexes []int32
	seconds []float64
}

func codeAt(node *profile.Node, location int) codeKey {
	return codeKey{ownFrames(framesOf(node, location))[0].Function, moduleOf(node, location)}
}

// codeSums adds up the samples outside MPI.
type codeSums struct {
	byKey  map[codeKey]*tally
	stacks int

	// A node's ranks share its stacks, so each is walked once for all of them.
	nodes  []*nodeTallies
	byNode map[*profile.Node]*nodeTallies
	own    sparse
}

type nodeTallies struct {
	*nodeCode
	tallies []*tally  // by the node's numbers
	byStack []float64 // the first is for the samples without one
	// frames holds the tallies of each location's frames, once they have been needed.
	frames [][]*tally
}

func newCodeSums() *codeSums {
	return &codeSums{byKey: map[codeKey]*tally{}, byNode: map[*profile.Node]*nodeTallies{}}
}

func (ts *codeSums) at(key codeKey) *tally {
	t := ts.byKey[key]
	if t == nil {
		t = &tally{lines: map[lineKey]float64{}, callers: map[string]float64{}}
		ts.byKey[key] = t
	}
	return t
}

// add takes the rank with some index, and is told how many are left in the batch with it.
func (ts *codeSums) add(tables *reader, p *profile.Process, index, left int) {
	if p.SampleRate == 0 {
		return
	}
	n := ts.byNode[p.Node]
	if n == nil {
		code := tables.codeOf(p.Node)
		n = &nodeTallies{code, make([]*tally, len(code.keys)), make([]float64, len(code.Stacks)+1), make([][]*tally, len(code.Locations))}
		ts.byNode[p.Node], ts.nodes = n, append(ts.nodes, n)
	}
	ts.own.reset(len(n.keys))
	samples := tables.Samples(p)
	for i := range samples {
		if s := &samples[i]; s.Function == profile.None {
			number, seconds := n.innermost(s.Stack), s.CPU.Seconds()
			if n.tallies[number] == nil {
				n.tallies[number] = ts.at(n.keys[number])
			}
			t := n.tallies[number]
			t.self, t.samples = t.self+seconds, t.samples+s.Count
			n.byStack[max(s.Stack, -1)+1] += seconds
			ts.own.add(number, seconds)
		}
	}
	for _, number := range ts.own.numbers {
		t := n.tallies[number]
		if t.ranks == nil {
			t.ranks = []rankTimes{{make([]int32, 0, fewRanks), make([]float64, 0, fewRanks)}}
		}
		own := &t.ranks[0]
		if len(own.indexes) == cap(own.indexes) {
			own.indexes, own.seconds = slices.Grow(own.indexes, left), slices.Grow(own.seconds, left)
		}
		own.indexes, own.seconds = append(own.indexes, int32(index)), append(own.seconds, ts.own.seconds[number])
	}
}

// addStacks comes after a batch's last rank.
func (ts *codeSums) addStacks() {
	for _, n := range ts.nodes {
		for i, seconds := range n.byStack {
			if seconds > 0 {
				ts.addStack(n, i-1, seconds)
			}
		}
	}
}

// addStack credits the time of one stack to its line, its caller and every function in it.
func (ts *codeSums) addStack(n *nodeTallies, stack int, seconds float64) {
	ts.stacks++
	number := n.innermost(stack)
	leaf, name, called := n.tallies[number], n.keys[number].function, false
	leaf.total, leaf.lastStack = leaf.total+seconds, ts.stacks
	for depth := 0; stack >= 0; stack = n.Stacks[stack].Caller {
		location := n.Stacks[stack].Location
		if !called || n.frames[location] == nil {
			module, known := moduleOf(n.Node, location), n.frames[location] != nil
			for _, f := range ownFrames(framesOf(n.Node, location)) {
				if depth == 0 && f.Line > 0 {
					leaf.lines[lineKey{f.File, f.Line}] += seconds
				} else if !called && f.Function != name && !isOpenMPRuntime(module) {
					leaf.callers[f.Function] += seconds
					called = true
				}
				if depth++; !known {
					n.frames[location] = append(n.frames[location], ts.at(codeKey{f.Function, module}))
				}
			}
		}
		for _, t := range n.frames[location] {
			if t.lastStack != ts.stacks {
				t.total, t.lastStack = t.total+seconds, ts.stacks
			}
		}
	}
}

func (ts *codeSums) merge(other *codeSums) {
	for key, from := range other.byKey {
		t := ts.at(key)
		t.self, t.total, t.samples, t.ranks = t.self+from.self, t.total+from.total, t.samples+from.samples, append(t.ranks, from.ranks...)
		addAll(t.lines, from.lines)
		addAll(t.callers, from.callers)
	}
}

// addAll adds each value of one map to the same key's in another.
func addAll[K comparable, V float64 | uint64](to, from map[K]V) {
	for key, value := range from {
		to[key] += value
	}
}

// hotspots returns nil if none of the ranks was sampled.
func (ts *codeSums) hotspots(ranks []*profile.Process) []report.Hotspot {
	var sampled []int
	for i, p := range ranks {
		if p.SampleRate > 0 {
			sampled = append(sampled, i)
		}
	}
	if sampled == nil {
		return nil
	}
	keys := slices.Collect(maps.Keys(ts.byKey))
	list := make([]report.Hotspot, len(keys))
	parallel.Each(len(keys), func(room *rangeRoom, i int) {
		t := ts.byKey[keys[i]]
		if list[i] = t.describe(keys[i]); t.samples > 0 {
			list[i].OverRanks = room.rangeOf(t.ranks, ranks, sampled)
		}
	})
	slices.SortFunc(list, func(a, b report.Hotspot) int {
		return cmp.Or(cmp.Compare(b.SelfSeconds, a.SelfSeconds), cmp.Compare(b.TotalSeconds, a.TotalSeconds),
			cmp.Compare(a.Function, b.Function), cmp.Compare(a.Module, b.Module))
	})
	return list
}

// largest returns the n keys with the most time. Ties go by order.
func largest[K comparable](times map[K]float64, n int, order func(a, b K) int) []K {
	keys := slices.SortedFunc(maps.Keys(times), func(a, b K) int { return cmp.Or(cmp.Compare(times[b], times[a]), order(a, b)) })
	return keys[:min(n, len(keys))]
}

func shares(times map[string]float64, n int) []report.Share {
	list := []report.Share{}
	for _, name := range largest(times, n, cmp.Compare) {
		list = append(list, report.Share{Function: name, Seconds: times[name]})
	}
	return list
}

func (t *tally) describe(key codeKey) report.Hotspot {
	h := report.Hotspot{
		Function: key.function, Module: key.module, SelfSeconds: t.self, TotalSeconds: max(t.total, t.self),
		Samples: t.samples, Callers: shares(t.callers, mostCallers),
	}
	byPlace := func(a, b lineKey) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line)) }
	for _, l := range largest(t.lines, mostLines, byPlace) {
		h.Lines = append(h.Lines, report.Line{File: l.file, Line: l.line, Seconds: t.lines[l]})
	}
	return h
}
