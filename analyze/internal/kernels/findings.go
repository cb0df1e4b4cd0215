package kernels

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// kernelFinding is about a hot kernel, of whose time a share might be saved.
func kernelFinding(r *report.Report, scope *source.Scope, h *report.Hotspot, kind, fault, advice string, share float64) report.Finding {
	key, name := frames.Function{Name: h.Function, Module: h.Module}, h.Subject()
	switch {
	case name != h.Function:
		name = "The library's " + name + ","
	case len(h.Lines) == 0:
	case strings.Contains(name, " at "):
		name = report.FunctionAt(name, &h.Lines[0].File, &h.Lines[0].Line)
	default:
		name += " at " + report.SourceLine(h.Lines[0].File, h.Lines[0].Line)
	}
	secondsOn := whoRan(scope.Ranks, key)
	label := map[report.Source]string{report.FromEstimate: " (estimated)"}[h.Kernel.Source]
	return report.Finding{
		Kind: kind, Ranks: slices.Sorted(maps.Keys(secondsOn)), Evidence: slices.Clone(h.Kernel.Evidence), Advice: advice,
		Message: fmt.Sprintf("%s takes %s of the CPU time outside MPI, and %s%s.",
			name, human.Percent(h.SelfSeconds/r.Sampling.ComputeSeconds), fault, label),
		SavingSeconds: savingOf(r, scope, h, share, secondsOn),
	}
}

// savingOf returns the wall time that a share of a function's self time is worth. secondsOn gives that time on each rank.
func savingOf(r *report.Report, scope *source.Scope, h *report.Hotspot, share float64, secondsOn map[int]float64) *float64 {
	if scope.Replay != nil && r.Unseen == nil {
		faster := report.SpeedUp{Function: h.Function, Factor: 1 / (1 - share*h.UserSeconds()/h.TotalSeconds)}
		change, err := scope.Replay.ChangeOf(report.Changes{SpeedUp: []report.SpeedUp{faster}})
		if err == nil {
			return findings.Saving(r, scope, change)
		}
	}
	// There is no graph, or the function runs in threads that call no MPI.
	return findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return share * secondsOn[rank.Rank] })
}

// whoRan returns the ranks that have samples in a function, each with the seconds of its busiest thread there.
func whoRan(processes []*profile.Process, key frames.Function) map[int]float64 {
	longest := make([]time.Duration, len(processes))
	view.EachBatch(processes, func(tables *view.Reader, batch []int) {
		for _, i := range batch {
			p := processes[i]
			code := tables.FunctionsOf(p.Node)
			number, ran := int32(slices.Index(code.List, key)), make([]time.Duration, len(p.Threads))
			for _, s := range tables.Samples(p) {
				if s.Function == profile.None && code.Innermost(s.Stack) == number {
					ran[s.Thread] += s.CPU
					longest[i] = max(longest[i], ran[s.Thread])
				}
			}
		}
	})
	secondsOn := map[int]float64{}
	for i, d := range longest {
		if d > 0 {
			secondsOn[int(processes[i].Rank)] = d.Seconds()
		}
	}
	return secondsOn
}

// hasBandwidthToSpare reports whether memory could feed a kernel that ran two thirds faster.
func hasBandwidthToSpare(r *report.Report, k *report.Kernel) bool {
	c := r.Hosts[0].Ceilings
	return c == nil || c.MemoryBytesPerSecond == nil || k.MemoryBytesPerSecond == nil || 1.67**k.MemoryBytesPerSecond < *c.MemoryBytesPerSecond
}

// findSlowKernels looks for hot loops that wait for memory, or that could use vectors and do not.
func findSlowKernels(r *report.Report, scope *source.Scope) (list []report.Finding) {
	// Vectors would at least halve the arithmetic, but a loop is not all arithmetic; nor can all waiting be avoided.
	const vectorSaving, avoidable = 0.25, 0.5
	for _, h := range r.HotKernels() {
		switch k := h.Kernel; {
		case frames.IsSystemLibrary(h.Module) || !r.Sampling.Enough:
		case k.Bound == report.MemoryBound && k.Access == report.IrregularAccess:
			list = append(list, kernelFinding(r, scope, &h, findings.MemoryBound, "waits for scattered reads and writes of memory",
				"Reorder the data so that neighbours in the loop are neighbours in memory, use smaller indexes and values, "+
					"prefetch, or try huge pages. Vectors and a faster clock will not help.", avoidable**k.MemoryBoundShare))
		case k.Bound == report.MemoryBound:
			list = append(list, kernelFinding(r, scope, &h, findings.MemoryBound, "mostly waits for memory",
				"Use each value more while it is in cache: make the innermost loop run along memory, block or fuse loops, or store "+
					"less. If the node's bandwidth is used up, spread the ranks over more nodes.", avoidable**k.MemoryBoundShare))
		case len(h.ReachedFrom) > 0: // the user does not compile it
		case k.Bound == report.ComputeBound && k.Access != report.IrregularAccess && k.VectorShare != nil && *k.VectorShare < 1-dominant &&
			k.Precision != nil && *k.Precision != precisions[profile.Extended] && hasBandwidthToSpare(r, k):
			list = append(list, kernelFinding(r, scope, &h, findings.Unvectorised, "is not vectorised",
				"Compile with -O3 -march=native, and ask the compiler what stops it (-fopt-info-vec-missed, -Rpass-analysis=loop-vectorize). "+
					"Sums need #pragma omp simd reduction or -ffast-math, and pointers may need restrict.", vectorSaving))
		}
	}
	return list
}
