package analyze

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// enoughSamples gives each share a standard error of 5 points at most.
const enoughSamples = 100

// samplingOf returns nil if no rank was sampled.
func samplingOf(ranks []*profile.Process) *Sampling {
	var s Sampling
	for _, p := range ranks {
		s.RateHz, s.DroppedSamples = max(s.RateHz, p.SampleRate), s.DroppedSamples+p.Lost.Samples
		s.BeforeInitSeconds += p.BeforeInit.Seconds()
		s.AfterFinalizeSeconds += p.AfterFinalize.Seconds()
		for _, sample := range p.Samples {
			s.Samples += sample.Count
			if sample.Function == profile.None {
				s.ComputeSamples, s.ComputeSeconds = s.ComputeSamples+sample.Count, s.ComputeSeconds+sample.CPU.Seconds()
			}
			if rootOf(p.Node, sample.Stack) == profile.Truncated {
				s.TruncatedSamples += sample.Count
			}
		}
		if off := offCPUOf(p); off != nil {
			if s.OffCPUSeconds == nil {
				s.OffCPUSeconds = new(0.0)
			}
			*s.OffCPUSeconds += off.Seconds()
		}
	}
	if s.RateHz == 0 {
		return nil
	}
	s.Enough = s.ComputeSamples >= enoughSamples
	return &s
}

// undersampled reports whether much of a process's CPU time is in no sample.
// Some never is: each thread's last few milliseconds.
func undersampled(p *profile.Process) bool {
	if p.SampleRate == 0 || p.Usage == nil {
		return false
	}
	used := p.Usage.User + p.Usage.System - p.Usage.Earlier
	missing := used
	for _, s := range p.Samples {
		missing -= s.CPU
	}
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
