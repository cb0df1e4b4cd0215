// Package analyze turns a profile into a report, by pure functions.
package analyze

import (
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Report is what Analyze gives: the report's plain data, and the way to the rows behind its sums.
type Report struct {
	report.Report

	processes []*profile.Process // for Stacks
	view      *view              // for Rows, as is waiting
	waiting   *waiting
}
