package analyze

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Records returns the processes behind Ranks, in the same order, for formats that need more detail than
// the report has. Their times and calls are narrowed as the report is. They must not be changed.
// If the profile came from profile.Open, a profile.Reader gives their tables. A report that was decoded from JSON has none.
func (r *Report) Records() []*profile.Process { return slices.Clone(r.processes) }
