package analyze

import (
	"errors"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/rows"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Report is what Analyze gives: the report's plain data, and the way to the rows and stacks behind its sums.
type Report struct {
	report.Report

	// Detail is what Rows, Stacks and NodeStacks read. It is nil with Options.FiguresOnly, and in a report that was read from JSON.
	Detail *Detail `json:"-"`
}

// ErrNoDetail is the error of an output that needs the rows or stacks of a report without them.
var ErrNoDetail = errors.New("a report from JSON or with FiguresOnly has no stacks or calls; analyse the result folder without that option")

// Detail refers to the ranks of the profile that a report is about, and so keeps that profile in memory.
type Detail struct{ scope *source.Scope }

// Rows returns the rows that the report's sums are made of, or nil if it has no Detail.
func (r *Report) Rows() *breakdown.Rows {
	if r.Detail == nil {
		return nil
	}
	return rows.Of(&r.Report, r.Detail.scope)
}

// processes returns those behind the report's Ranks, or none if it has no Detail.
func (r *Report) processes() []*profile.Process {
	if r.Detail == nil {
		return nil
	}
	return r.Detail.scope.Ranks
}
