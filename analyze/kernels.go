package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// leastKernelSamples is what a function needs for a verdict.
const leastKernelSamples = 10

// kernelFacts is what the ranks have recorded of one function.
type kernelFacts struct {
	// code is of the instructions around its samples, weighted by their time.
	code    blend
	replays []stretch
	inlined bool
	problem string // of replay, on a node where it ran
}

// kernelSums gathers the facts of every function.
type kernelSums struct {
	facts map[codeKey]*kernelFacts

	nodes  []*nodeKernels
	byNode map[*profile.Node]*nodeKernels
}

type nodeKernels struct {
	*nodeCode
	machine *machine
	seconds []float64 // by location
}

func (s *kernelSums) at(key codeKey) *kernelFacts {
	if s.facts == nil {
		s.facts = map[codeKey]*kernelFacts{}
	}
	if s.facts[key] == nil {
		s.facts[key] = &kernelFacts{}
	}
	return s.facts[key]
}

func (s *kernelSums) add(tables *reader, p *profile.Process) {
	n := s.byNode[p.Node]
	if n == nil {
		if n = (&nodeKernels{tables.codeOf(p.Node), machineOf(p.Node), make([]float64, len(p.Node.Locations))}); s.byNode == nil {
			s.byNode = map[*profile.Node]*nodeKernels{}
		}
		s.byNode[p.Node], s.nodes = n, append(s.nodes, n)
	}
	for _, sample := range tables.Samples(p) {
		if sample.Function == profile.None && sample.Stack >= 0 {
			n.seconds[n.Stacks[sample.Stack].Location] += sample.CPU.Seconds()
		}
	}
	for i := range p.Replays {
		f := s.at(n.keys[n.at[p.Replays[i].Location]])
		f.replays = append(f.replays, stretch{&p.Replays[i], n.machine})
	}
}

// addCode comes after a batch's last rank.
func (s *kernelSums) addCode() {
	for _, n := range s.nodes {
		for i, l := range n.Locations {
			if n.seconds[i] != 0 && l.Code != nil {
				f := s.at(n.keys[n.at[i]])
				f.code.add(l.Code, n.seconds[i])
				f.inlined, f.problem = f.inlined || len(ownFrames(l.Frames)) > 1, cmp.Or(f.problem, n.Replaying.Problem)
			}
		}
	}
}

func (s *kernelSums) merge(other *kernelSums) {
	for key, from := range other.facts {
		f := s.at(key)
		f.code.merge(&from.code)
		f.replays, f.inlined, f.problem = append(f.replays, from.replays...), f.inlined || from.inlined, cmp.Or(f.problem, from.problem)
	}
}

// judge gives the hotspots their verdicts.
func (s *kernelSums) judge(hotspots []report.Hotspot) {
	for i := range hotspots {
		if h := &hotspots[i]; h.Samples >= leastKernelSamples {
			h.Kernel = s.at(codeKey{h.Function, h.Module}).judge(h)
		}
	}
}

// judge returns nil if nothing is known, as in a result from before there were verdicts.
func (f *kernelFacts) judge(h *report.Hotspot) *report.Kernel {
	if f.code.weight == 0 && f.replays == nil && h.Metrics == nil {
		return nil
	}
	k := &report.Kernel{
		Bound: report.UnknownBound, Arithmetic: report.UnknownArithmetic, Access: report.UnknownAccess, Source: report.FromEstimate,
		Measured: []string{}, Evidence: []string{},
	}
	fromCode(k, f, h.SelfSeconds)
	fromReplays(k, f)
	fromCounters(k, h.Metrics)
	k.Summary = summarizeKernel(k)
	return k
}

func addEvidence(k *report.Kernel, format string, args ...any) {
	k.Evidence = append(k.Evidence, fmt.Sprintf(format, args...))
}

func summarizeKernel(k *report.Kernel) string {
	parts := []string{map[report.Bound]string{
		report.MemoryBound: "memory-bound", report.ComputeBound: "compute-bound", report.MixedBound: "partly memory-bound", report.UnknownBound: "bound unknown",
	}[k.Bound]}
	var width string
	switch {
	case k.VectorBits != nil && *k.VectorBits > 0:
		width = fmt.Sprintf("%d-bit vector ", *k.VectorBits)
	case k.VectorBits == nil && k.VectorShare != nil:
		width = "vector "
	case k.VectorBits != nil && k.Arithmetic == report.FloatingPoint:
		width = "scalar "
	}
	switch {
	case k.Arithmetic == report.UnknownArithmetic:
	case k.Precision != nil:
		parts = append(parts, width+*k.Precision+" precision")
	default:
		parts = append(parts, width+string(k.Arithmetic))
	}
	if k.Access != report.UnknownAccess {
		parts = append(parts, string(k.Access)+" access")
	}
	about := func(field string) string { return map[bool]string{false: "about "}[slices.Contains(k.Measured, field)] }
	if k.Arithmetic == report.FloatingPoint && k.GFlops != nil {
		parts = append(parts, about("gflops")+human.TwoDigits(*k.GFlops)+" GFLOP/s")
	} else if k.Bound == report.MemoryBound && k.MemoryBytesPerSecond != nil {
		parts = append(parts, about("memory_bytes_per_second")+human.TwoDigits(*k.MemoryBytesPerSecond/1e9)+" GB/s")
	}
	return strings.Join(parts, ", ") + map[report.Source]string{report.FromEstimate: " (estimated)", report.FromCounters: " (counted)"}[k.Source]
}

// known returns nil for a value that was not measured.
func known[T int | float64](value T) *T {
	if value == 0 {
		return nil
	}
	return &value
}

func describeCeilings(c *profile.Ceilings) *report.Ceilings {
	if c == nil {
		return nil
	}
	return &report.Ceilings{
		MeasuredAt: c.Measured.UTC(), ClockGHz: known(c.Hertz / 1e9), ScalarGFlops: known(c.ScalarFlops / 1e9),
		VectorGFlops: known(c.VectorFlops / 1e9), VectorBits: known(c.VectorBits), CacheBytesPerSecond: known(c.CacheBandwidth),
		MemoryBytesPerSecond: known(c.MemoryBandwidth), LatencySeconds: known(c.Latency.Seconds()),
		Cores: known(c.Cores), NodeBytesPerSecond: known(c.NodeBandwidth),
	}
}

// replayOf returns nil if replay has neither cost anything nor had a problem.
func replayOf(ranks []*profile.Process) *report.Replay {
	var r report.Replay
	seen := map[*profile.Node]bool{}
	for _, p := range ranks {
		if cost := p.Node.Replaying; !seen[p.Node] {
			seen[p.Node] = true
			r = report.Replay{CPUSeconds: r.CPUSeconds + cost.CPU.Seconds(), StallSeconds: r.StallSeconds + cost.Stalls.Seconds(), Problem: cmp.Or(r.Problem, cost.Problem)}
		}
	}
	if r == (report.Replay{}) {
		return nil
	}
	return &r
}
