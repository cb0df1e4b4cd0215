package analyze

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Overhead is the time that the profiler itself took, over all ranks and their whole lives.
// It leaves out the kernel's delivery of signals, and any effect on caches.
type Overhead struct {
	// Percent is the sum of the rest as a share of the ranks' time. It is an estimate.
	Percent float64 `json:"percent"`
	// WrapperSeconds is sampled. The others are measured.
	WrapperSeconds   float64 `json:"wrapper_seconds"`
	SamplingSeconds  float64 `json:"sampling_seconds"`
	CollectorSeconds float64 `json:"collector_seconds"`
}

// overheadOf returns nil unless it is known for every rank.
func overheadOf(ranks []*profile.Process) *Overhead {
	var o Overhead
	var lives float64
	seen := map[*profile.Node]bool{}
	for _, p := range ranks {
		if p.SampleRate == 0 || p.Lost.Signal || p.Node.CollectorCPU == 0 {
			return nil
		}
		lives += max(p.Observed.Sub(p.Started), p.Init+p.Wall+p.Finalize).Seconds()
		o.WrapperSeconds += p.InWrappers.Seconds()
		o.SamplingSeconds += p.InSampler.Seconds()
		if !seen[p.Node] {
			seen[p.Node] = true
			o.SamplingSeconds += p.Node.Replaying.Stalls.Seconds()
			o.CollectorSeconds += p.Node.CollectorCPU.Seconds()
		}
	}
	if lives <= 0 {
		return nil
	}
	o.Percent = 100 * (o.WrapperSeconds + o.SamplingSeconds + o.CollectorSeconds) / lives
	return &o
}
