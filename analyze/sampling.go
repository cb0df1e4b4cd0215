package analyze

import (
	"time"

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

func (s *samplingSums) add(tables *reader, p *profile.Process) {
	s.RateHz, s.DroppedSamples = max(s.RateHz, p.SampleRate), s.DroppedSamples+p.Lost.Samples
	s.BeforeInitSeconds += p.BeforeInit.Seconds()
	s.AfterFinalizeSeconds += p.AfterFinalize.Seconds()
	truncated := s.truncatedOn(p.Node)
	for _, sample := range tables.Samples(p) {
		s.Samples += sample.Count
		if sample.Function == profile.None {
			s.ComputeSamples, s.ComputeSeconds = s.ComputeSamples+sample.Count, s.ComputeSeconds+sample.CPU.Seconds()
		}
		if lacksCallers(sample.Stack) || sample.Stack >= 0 && truncated[sample.Stack] {
			s.TruncatedSamples += sample.Count
		}
	}
	if off := offCPUOf(p); off != nil {
		s.addOffCPU(off.Seconds())
	}
}

// lacksCallers reports whether a stack ends at a root that is not its thread's entry.
func lacksCallers(root int) bool { return root == profile.Truncated || root == profile.Folded }

func (s *samplingSums) truncatedOn(node *profile.Node) []bool {
	truncated, known := s.truncated[node]
	if !known {
		truncated = make([]bool, len(node.Stacks))
		for i, stack := range node.Stacks {
			truncated[i] = lacksCallers(stack.Caller) || stack.Caller >= 0 && truncated[stack.Caller]
		}
		if s.truncated == nil {
			s.truncated = map[*profile.Node][]bool{}
		}
		s.truncated[node] = truncated
	}
	return truncated
}

func (s *samplingSums) addOffCPU(seconds float64) {
	if s.OffCPUSeconds == nil {
		s.OffCPUSeconds = new(0.0)
	}
	*s.OffCPUSeconds += seconds
}

func (s *samplingSums) merge(o *samplingSums) {
	s.RateHz, s.Samples, s.DroppedSamples = max(s.RateHz, o.RateHz), s.Samples+o.Samples, s.DroppedSamples+o.DroppedSamples
	s.ComputeSamples, s.TruncatedSamples = s.ComputeSamples+o.ComputeSamples, s.TruncatedSamples+o.TruncatedSamples
	s.ComputeSeconds += o.ComputeSeconds
	s.BeforeInitSeconds += o.BeforeInitSeconds
	if s.AfterFinalizeSeconds += o.AfterFinalizeSeconds; o.OffCPUSeconds != nil {
		s.addOffCPU(*o.OffCPUSeconds)
	}
}

// describe returns nil if no rank was sampled.
func (s *samplingSums) describe() *report.Sampling {
	if s.RateHz == 0 {
		return nil
	}
	s.Enough = s.ComputeSamples >= enoughSamples
	return new(s.Sampling)
}

// undersampled reports whether much of a process's CPU time is in no sample.
// Some never is: each thread's last few milliseconds.
func undersampled(p *profile.Process) bool {
	if p.SampleRate == 0 || p.Usage == nil {
		return false
	}
	used := p.Usage.User + p.Usage.System - p.Usage.Earlier
	missing := used - p.Digest().Sampled
	return missing > used/10 && missing > time.Second/4+2*time.Second/time.Duration(p.SampleRate)
}

// offCPUOf estimates the part of the wall time in which no thread was in MPI or
// running. It is nil where time that was not sampled would pass for idle time.
func offCPUOf(p *profile.Process) *time.Duration {
	if p.SampleRate == 0 || !hasWall(p) || p.Lost.Signal || undersampled(p) {
		return nil
	}
	return new(max(p.Wall-p.MPI-p.Computing, 0))
}

// hasWall is false while a rank is in MPI_Init. Before that, its wall time is its life so far.
func hasWall(p *profile.Process) bool { return p.Phase != profile.Initializing }
