package profile

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"
)

// IsOpenMPRuntime tells the libraries that stand between a parallel region and its caller. Python's packages add a hash to their names.
func IsOpenMPRuntime(module string) bool {
	file := path.Base(module)
	name := file[:strings.IndexAny(file+".", ".-")]
	return strings.Contains(file, ".so") && (name == "libgomp" || name == "libomp" || name == "libiomp5")
}

// OpenMP is what a process did in parallel regions.
type OpenMP struct {
	// Parallel is the part of the process's Wall in which a team of several threads was in a region, and MPI the part of that in which one was in MPI.
	Parallel time.Duration `cbor:"1,keyasint,omitempty"`
	MPI      time.Duration `cbor:"2,keyasint,omitempty"`
	// Regions are of its whole life.
	Regions []ParallelRegion `cbor:"3,keyasint,omitempty"`
}

// ParallelRegion adds up the calls of a region that have one call path.
type ParallelRegion struct {
	// Stack indexes Node.Stacks, and ends where the region is opened. It is Folded in the row that stands for those beyond the limit.
	Stack int `cbor:"1,keyasint"`
	// Body indexes Node.Locations: the start of the function that its threads run. It is None if that is not known.
	Body   int  `cbor:"2,keyasint"`
	Nested bool `cbor:"3,keyasint,omitempty"`
	// Threads is the size of its largest team.
	Threads int           `cbor:"4,keyasint,omitempty"`
	Calls   uint64        `cbor:"5,keyasint,omitempty"`
	Time    time.Duration `cbor:"6,keyasint,omitempty"`
	// Busiest is the work of the busiest thread up to each barrier, and Mean that of the mean thread. MPI is the further time in which one was in MPI.
	Busiest time.Duration `cbor:"7,keyasint,omitempty"`
	Mean    time.Duration `cbor:"8,keyasint,omitempty"`
	MPI     time.Duration `cbor:"9,keyasint,omitempty"`
	// Stalled is the further time in which they waited for locks, or for one another since the last barrier of a call that has not ended.
	Stalled time.Duration `cbor:"13,keyasint,omitempty"`
	// These are summed over its threads: all their time in it, their waiting for one another, and the sampled part of their work that lay in the runtime.
	Spent     time.Duration `cbor:"10,keyasint,omitempty"`
	Waiting   time.Duration `cbor:"11,keyasint,omitempty"`
	InRuntime time.Duration `cbor:"12,keyasint,omitempty"`
}

func (p *Process) checkOpenMP() error {
	bad := func(r ParallelRegion) bool {
		return !within(r.Stack, Truncated, len(p.Node.Stacks)) || !within(r.Body, None, len(p.Node.Locations)) || !within(r.Threads, 0, 1<<20) ||
			!plausibleTimes(r.Time, r.Busiest, r.Mean, r.MPI, r.Stalled, r.Spent, r.Waiting, r.InRuntime)
	}
	if o := p.OpenMP; o != nil && (!plausibleTimes(o.Parallel, o.MPI) || slices.ContainsFunc(o.Regions, bad)) {
		return errors.New("its parallel regions are impossible")
	}
	return nil
}
