package hotspots

import (
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// enoughSamples gives each share a standard error of 5 points at most.
const enoughSamples = 100

// samplingSums adds up what the hotspots rest on.
type samplingSums struct {
	report.Sampling
	// truncated says for each stack of a node whether it could not be followed to its start.
	truncated map[*profile.Node][]bool
}

func (s *samplingSums) add(rank source.Rank) {
	p, tables := rank.Process, rank.Tables
	s.RateHz = max(s.RateHz, p.SampleRate)
	s.DroppedSamples += p.Lost.Samples
	s.BeforeInitSeconds += p.BeforeInit.Seconds()
	s.AfterFinalizeSeconds += p.AfterFinalize.Seconds()
	truncated := stats.Cached(s.truncated, p.Node, func() []bool { return truncatedOn(p.Node) })
	for _, sample := range tables.Samples(p) {
		s.Samples += sample.Count
		if sample.Function == profile.None {
			s.ComputeSamples, s.ComputeSeconds = s.ComputeSamples+sample.Count, s.ComputeSeconds+sample.CPU.Seconds()
		}
		if lacksCallers(sample.Stack) || sample.Stack >= 0 && truncated[sample.Stack] {
			s.TruncatedSamples += sample.Count
		}
	}
	if off := view.OffCPUTime(p); off != nil {
		rank.Report.OffCPUSeconds = new(off.Seconds())
		s.OffCPUSeconds = stats.SumOfKnown(s.OffCPUSeconds, rank.Report.OffCPUSeconds)
	}
}

// lacksCallers reports whether a stack ends at a root that is not its thread's entry.
func lacksCallers(root int) bool { return root == profile.Truncated || root == profile.Folded }

func truncatedOn(node *profile.Node) []bool {
	truncated := make([]bool, len(node.Stacks))
	for i, stack := range node.Stacks {
		truncated[i] = lacksCallers(stack.Caller) || stack.Caller >= 0 && truncated[stack.Caller]
	}
	return truncated
}

func (s *samplingSums) merge(o *samplingSums) {
	s.RateHz = max(s.RateHz, o.RateHz)
	s.Samples += o.Samples
	s.DroppedSamples += o.DroppedSamples
	s.ComputeSamples, s.TruncatedSamples = s.ComputeSamples+o.ComputeSamples, s.TruncatedSamples+o.TruncatedSamples
	s.ComputeSeconds += o.ComputeSeconds
	s.BeforeInitSeconds += o.BeforeInitSeconds
	s.AfterFinalizeSeconds += o.AfterFinalizeSeconds
	s.OffCPUSeconds = stats.SumOfKnown(s.OffCPUSeconds, o.OffCPUSeconds)
}

// describe returns nil if no rank was sampled.
func (s *samplingSums) describe() *report.Sampling {
	if s.RateHz == 0 {
		return nil
	}
	s.Enough = s.ComputeSamples >= enoughSamples
	return new(s.Sampling)
}
