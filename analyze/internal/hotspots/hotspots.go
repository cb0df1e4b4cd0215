// Package hotspots adds up the samples outside MPI, by function, line, caller, rank and thread.
package hotspots

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the Sampling of the report, and the Hotspots of the report, its ranks and their threads.
var Source = source.Source{NewSums: newSampleSums}

// How many entries the lists within a hotspot, a rank and a thread have at most.
const (
	mostLines        = 5
	mostCallers      = 3
	mostRankHotspots = 10
)

type lineKey struct {
	file string
	line int
}

// functionSum adds up the samples of one function.
type functionSum struct {
	self, total    float64
	system, faults float64 // parts of self
	samples        uint64
	lines          map[lineKey]float64
	callers        map[string]float64
	own            *ownSum // nil unless it is the own frame of some stack
	origins        map[origin]float64
	ranks          []rankTimes // of each batch
	lastStack      int         // so that a recursive function counts once in each
}

// rankTimes is the self time of a function on the ranks with some indexes.
type rankTimes struct {
	indexes []int32
	seconds []float64
}

// sampleSums adds up the samples outside MPI.
type sampleSums struct {
	scope    *source.Scope
	sampling samplingSums
	byKey    map[frames.Function]*functionSum
	stacks   int

	// A node's ranks share its stacks, so each is walked once for all of them.
	nodes  []*nodeSampleSums
	byNode map[*profile.Node]*nodeSampleSums
	// own is scratch space for one rank's time by function.
	own stats.SparseSum
}

type nodeSampleSums struct {
	*frames.NodeFunctions
	byNumber []*functionSum // by the node's numbers
	byStack  []float64      // the first is for the samples without one
	// frames holds the sums of each location's frames, once they have been needed.
	frames [][]*functionSum
}

func newSampleSums(scope *source.Scope) source.Sums {
	return &sampleSums{
		scope: scope, sampling: samplingSums{truncated: map[*profile.Node][]bool{}},
		byKey: map[frames.Function]*functionSum{}, byNode: map[*profile.Node]*nodeSampleSums{},
	}
}

func (sums *sampleSums) at(key frames.Function) *functionSum {
	return stats.Cached(sums.byKey, key, func() *functionSum {
		return &functionSum{lines: map[lineKey]float64{}, callers: map[string]float64{}, origins: map[origin]float64{}}
	})
}

func (sums *sampleSums) Add(rank source.Rank) {
	sums.sampling.add(rank)
	if rank.Process.SampleRate > 0 {
		sums.addSamples(rank)
	}
	if rank.Later == 0 {
		sums.addStacks()
	}
}

func (sums *sampleSums) addSamples(rank source.Rank) {
	p, tables := rank.Process, rank.Tables
	n := sums.byNode[p.Node]
	if n == nil {
		code := tables.FunctionsOf(p.Node)
		n = &nodeSampleSums{code, make([]*functionSum, len(code.List)), make([]float64, len(code.Stacks)+1), make([][]*functionSum, len(code.Locations))}
		sums.byNode[p.Node] = n
		sums.nodes = append(sums.nodes, n)
	}
	samples := tables.Samples(p)
	sums.describeRank(rank.Report, n.NodeFunctions, samples)
	sums.own.Reset(len(n.List))
	for i := range samples {
		if s := &samples[i]; s.Function == profile.None {
			number, seconds := n.Innermost(s.Stack), s.CPU.Seconds()
			if n.byNumber[number] == nil {
				n.byNumber[number] = sums.at(n.List[number])
			}
			t := n.byNumber[number]
			t.self, t.samples = t.self+seconds, t.samples+s.Count
			if s.State == profile.System || s.State == profile.Faulting || s.State == profile.IO {
				t.system += seconds
			}
			if s.State == profile.Faulting {
				t.faults += seconds
			}
			n.byStack[max(s.Stack, -1)+1] += seconds
			sums.own.Add(number, seconds)
		}
	}
	for _, number := range sums.own.Numbers {
		t := n.byNumber[number]
		if t.ranks == nil {
			t.ranks = []rankTimes{{make([]int32, 0, view.FewRanks), make([]float64, 0, view.FewRanks)}}
		}
		own := &t.ranks[0]
		if len(own.indexes) == cap(own.indexes) {
			own.indexes, own.seconds = slices.Grow(own.indexes, rank.Later+1), slices.Grow(own.seconds, rank.Later+1)
		}
		own.indexes = append(own.indexes, int32(rank.Index))
		own.seconds = append(own.seconds, sums.own.Seconds[number])
	}
}

// addStacks comes after a batch's last rank.
func (sums *sampleSums) addStacks() {
	for _, n := range sums.nodes {
		for i, seconds := range n.byStack {
			if seconds > 0 {
				sums.addStack(n, i-1, seconds)
			}
		}
	}
}

// addStack credits the time of one stack to its line, its caller and every function in it.
func (sums *sampleSums) addStack(n *nodeSampleSums, stack int, seconds float64) {
	sums.stacks++
	number := n.Innermost(stack)
	leaf, name, called := n.byNumber[number], n.List[number].Name, false
	sums.addOwn(n, stack, leaf, seconds)
	leaf.total += seconds
	leaf.lastStack = sums.stacks
	for depth := 0; stack >= 0; stack = n.Stacks[stack].Caller {
		location := n.Stacks[stack].Location
		if !called || n.frames[location] == nil {
			module, known := frames.ModuleOf(n.Node, location), n.frames[location] != nil
			for _, f := range frames.WithoutHeaders(frames.At(n.Node, location)) {
				if depth == 0 && f.Line > 0 {
					leaf.lines[lineKey{f.File, f.Line}] += seconds
				} else if !called && f.Function != name && !profile.IsOpenMPRuntime(module) {
					leaf.callers[f.Function] += seconds
					called = true
				}
				depth++
				if !known {
					n.frames[location] = append(n.frames[location], sums.at(frames.Function{Name: f.Function, Module: module}))
				}
			}
		}
		for _, t := range n.frames[location] {
			if t.lastStack != sums.stacks {
				t.total += seconds
				t.lastStack = sums.stacks
			}
		}
	}
}

func (sums *sampleSums) Merge(next source.Sums) {
	other := next.(*sampleSums)
	sums.sampling.merge(&other.sampling)
	for key, from := range other.byKey {
		t := sums.at(key)
		t.self += from.self
		t.total += from.total
		t.system, t.faults = t.system+from.system, t.faults+from.faults
		t.samples += from.samples
		t.ranks = append(t.ranks, from.ranks...)
		stats.AddAll(t.lines, from.lines)
		stats.AddAll(t.callers, from.callers)
		t.mergeOwn(from)
	}
}

func (sums *sampleSums) Describe(r *report.Report) {
	r.Sampling = sums.sampling.describe()
	r.Hotspots = sums.hotspots(sums.scope.Ranks)
}

// hotspots returns nil if none of the ranks was sampled.
func (sums *sampleSums) hotspots(ranks []*profile.Process) []report.Hotspot {
	var sampled []int
	for i, p := range ranks {
		if p.SampleRate > 0 {
			sampled = append(sampled, i)
		}
	}
	if sampled == nil {
		return nil
	}
	keys, hasModes := slices.Collect(maps.Keys(sums.byKey)), ranks[sampled[0]].HasLives()
	list := make([]report.Hotspot, len(keys))
	parallel.Each(len(keys), func(scratch *rangeScratch, i int) {
		t := sums.byKey[keys[i]]
		list[i] = t.describe(keys[i])
		if hasModes {
			list[i].SystemSeconds, list[i].PageFaultSeconds = new(t.system), new(t.faults)
		}
		if t.samples > 0 {
			list[i].OverRanks = scratch.rangeOf(t.ranks, ranks, sampled)
		}
	})
	slices.SortFunc(list, func(a, b report.Hotspot) int {
		return cmp.Or(cmp.Compare(b.SelfSeconds, a.SelfSeconds), cmp.Compare(b.TotalSeconds, a.TotalSeconds),
			cmp.Compare(a.Function, b.Function), cmp.Compare(a.Module, b.Module))
	})
	return list
}

func (t *functionSum) describe(key frames.Function) report.Hotspot {
	h := report.Hotspot{
		Function: key.Name, Module: key.Module, SelfSeconds: t.self, TotalSeconds: max(t.total, t.self),
		Samples: t.samples, Callers: stats.TopShares(t.callers, mostCallers),
	}
	h.Lines = topLines(t.lines)
	t.describeOwn(&h)
	return h
}

func byPlace(a, b lineKey) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
}

func topLines(seconds map[lineKey]float64) (lines []report.Line) {
	for _, l := range stats.TopKeys(seconds, mostLines, byPlace) {
		lines = append(lines, report.Line{File: l.file, Line: l.line, Seconds: seconds[l]})
	}
	return lines
}
