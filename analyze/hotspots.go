package analyze

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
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
	ranks       map[profile.Rank]float64
	lastStack   int // so that a recursive function counts once in each
}

// innermost returns the function in which a stack ends.
func innermost(node *profile.Node, stack int) codeKey {
	if stack < 0 {
		return codeKey{function: unknownCode}
	}
	return codeAt(node, node.Stacks[stack].Location)
}

func codeAt(node *profile.Node, location int) codeKey {
	return codeKey{ownFrames(framesOf(node, location))[0].Function, moduleOf(node, location)}
}

type tallies struct {
	byKey  map[codeKey]*tally
	stacks int
}

func (ts *tallies) at(key codeKey) *tally {
	if ts.byKey[key] == nil {
		ts.byKey[key] = &tally{lines: map[lineKey]float64{}, callers: map[string]float64{}, ranks: map[profile.Rank]float64{}}
	}
	return ts.byKey[key]
}

// addStack credits the time of one stack to its line, its caller and every function in it.
func (ts *tallies) addStack(node *profile.Node, stack int, seconds float64) {
	ts.stacks++
	name := innermost(node, stack)
	leaf, called := ts.at(name), false
	leaf.total, leaf.lastStack = leaf.total+seconds, ts.stacks
	for depth := 0; stack >= 0; stack = node.Stacks[stack].Caller {
		location := node.Stacks[stack].Location
		for _, f := range ownFrames(framesOf(node, location)) {
			if depth == 0 && f.Line > 0 {
				leaf.lines[lineKey{f.File, f.Line}] += seconds
			} else if !called && f.Function != name.function && !isOpenMPRuntime(moduleOf(node, location)) {
				leaf.callers[f.Function] += seconds
				called = true
			}
			depth++
			if t := ts.at(codeKey{f.Function, moduleOf(node, location)}); t.lastStack != ts.stacks {
				t.total, t.lastStack = t.total+seconds, ts.stacks
			}
		}
	}
}

// hotspotsOf returns nil if no rank was sampled.
func hotspotsOf(ranks []*profile.Process) []Hotspot {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(p *profile.Process) bool { return p.SampleRate == 0 })
	if len(ranks) == 0 {
		return nil
	}
	// A node's ranks share its stacks, so each is walked once for all of them.
	var nodes []*profile.Node
	all, byStack := tallies{byKey: map[codeKey]*tally{}}, map[*profile.Node][]float64{}
	for _, p := range ranks {
		if byStack[p.Node] == nil {
			nodes, byStack[p.Node] = append(nodes, p.Node), make([]float64, len(p.Node.Stacks)+1)
		}
		for _, s := range p.Samples {
			if s.Function == profile.None {
				t, seconds := all.at(innermost(p.Node, s.Stack)), s.CPU.Seconds()
				t.self, t.samples, t.ranks[p.Rank] = t.self+seconds, t.samples+s.Count, t.ranks[p.Rank]+seconds
				byStack[p.Node][max(s.Stack, -1)+1] += seconds
			}
		}
	}
	for _, node := range nodes {
		for i, seconds := range byStack[node] {
			if seconds > 0 {
				all.addStack(node, i-1, seconds)
			}
		}
	}
	list := make([]Hotspot, 0, len(all.byKey))
	for key, t := range all.byKey {
		list = append(list, t.describe(key, ranks))
	}
	slices.SortFunc(list, func(a, b Hotspot) int {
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

func shares(times map[string]float64, n int) []Share {
	list := []Share{}
	for _, name := range largest(times, n, cmp.Compare) {
		list = append(list, Share{name, times[name]})
	}
	return list
}

func (t *tally) describe(key codeKey, ranks []*profile.Process) Hotspot {
	h := Hotspot{
		Function: key.function, Module: key.module, SelfSeconds: t.self, TotalSeconds: max(t.total, t.self),
		Samples: t.samples, Callers: shares(t.callers, mostCallers),
	}
	byPlace := func(a, b lineKey) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line)) }
	for _, l := range largest(t.lines, mostLines, byPlace) {
		h.Lines = append(h.Lines, Line{l.file, l.line, t.lines[l]})
	}
	if t.samples > 0 {
		h.OverRanks = new(rangeOf(ranks, func(p *profile.Process) time.Duration {
			return time.Duration(t.ranks[p.Rank] * float64(time.Second))
		}))
	}
	return h
}

// ownHotspots returns the functions in which a process spent most time, and the same for each thread.
func ownHotspots(p *profile.Process) (all []Share, byThread map[int][]Share) {
	if p.SampleRate == 0 {
		return nil, nil
	}
	times, threadTimes := map[string]float64{}, map[int]map[string]float64{}
	for _, s := range p.Samples {
		if s.Function == profile.None {
			name := innermost(p.Node, s.Stack).function
			times[name] += s.CPU.Seconds()
			group(threadTimes, s.Thread)[name] += s.CPU.Seconds()
		}
	}
	byThread = map[int][]Share{}
	for thread, times := range threadTimes {
		byThread[thread] = shares(times, mostRankHotspots)
	}
	return shares(times, mostRankHotspots), byThread
}
