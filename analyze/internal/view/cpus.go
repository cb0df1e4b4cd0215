package view

import (
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// CPUSet is the CPUs that some threads may use.
type CPUSet struct {
	CPUs cpuset.Set
	// last spares the work for unbound threads, which all have the same long list.
	last string
}

// Add takes a list such as "0-3,8".
func (s *CPUSet) Add(list string) {
	if s.CPUs == nil {
		s.CPUs = cpuset.Set{}
	}
	if list != s.last {
		s.last = list
		s.CPUs.Add(list)
	}
}

// OutnumberCPUs reports whether the ranks of some host are more than the CPUs that their main threads may use.
func OutnumberCPUs(job *profile.Job) bool {
	ranks, sets := map[string]int{}, map[string]*CPUSet{}
	for _, p := range job.Ranks {
		for _, t := range p.Threads {
			if t.Main && t.Usage != nil && t.Usage.AllowedCPUs != "" {
				stats.At(sets, p.Node.Host.Name).Add(t.Usage.AllowedCPUs)
				ranks[p.Node.Host.Name]++
			}
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(ranks)), func(host string) bool { return ranks[host] > len(sets[host].CPUs) })
}
