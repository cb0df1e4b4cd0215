package collect

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/pmu"
)

// count starts a rank's performance counters. A node's ranks share one table of events, which the first one's settings decide.
func (j *job) count(r *rank) {
	if !r.sampled() {
		if r.setting("IPM_HPM") != "" && r.placement.Rank == 0 {
			r.problem = errors.New("IPM_HPM is not counted, because sampling is off; give a sample rate above 0")
		}
		return
	}
	if j.counters == nil {
		var sources, lists []string
		for _, name := range []string{"GPROF_MPI_EVENTS", "IPM_HPM"} {
			if list := r.setting(name); list != "" {
				sources, lists = append(sources, name), append(lists, list)
			}
		}
		var err error
		if j.counters, err = pmu.NewPlan(strings.Join(lists, ",")); err != nil {
			r.problem = fmt.Errorf("%s: %w", strings.Join(sources, " and "), err)
		}
	}
	r.sampler.Count(j.counters)
}
