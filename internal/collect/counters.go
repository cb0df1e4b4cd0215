package collect

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/pmu"
)

// count starts a rank's performance counters. A node's ranks share one table of events, which the first one's settings decide.
func (j *job) count(r *rank) {
	if !r.sampled() {
		return
	}
	if j.counters == nil {
		var err error
		if j.counters, err = pmu.NewPlan(r.setting("GPROF_MPI_EVENTS")); err != nil {
			r.problem = fmt.Errorf("GPROF_MPI_EVENTS: %w", err)
		}
	}
	r.sampler.Count(j.counters)
}
