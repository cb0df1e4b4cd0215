package jobs

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Overhead returns nil unless it is known for every rank.
func Overhead(ranks []*profile.Process) *report.Overhead {
	var o report.Overhead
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
