package collect

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/pmu"
)

// count starts a rank's performance counters. A node's ranks share one table of events, which the first one's settings decide.
func (j *job) count(r *rank) {
	environ, _ := r.process.Environ()
	setting := func(name string) string {
		for _, entry := range environ {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
	// The rank notes its rate only after we have answered.
	if rate, err := strconv.Atoi(setting("GPROF_MPI_SAMPLE_RATE")); err == nil && rate == 0 {
		return
	}
	if j.counters == nil {
		var err error
		if j.counters, err = pmu.NewPlan(setting("GPROF_MPI_EVENTS")); err != nil {
			r.problem = fmt.Errorf("GPROF_MPI_EVENTS: %w", err)
		}
	}
	r.sampler.Count(j.counters)
}
