// Package web renders a report as one HTML file that opens offline, and serves it.
//
// The page holds the report's conclusions, and the rows behind its sums. Its
// script, in ui, adds up the rows that pass the reader's filter and decides nothing.
// After a change to ui or to the data's types, run go generate here.
package web

import (
	"io"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/web/internal/page"
)

//go:generate go run ./internal/gen

// Write writes the page of a report.
func Write(w io.Writer, r *analyze.Report) error { return writeReport(w, r, false) }

// writeReport links to pprof's views if the page is served.
func writeReport(w io.Writer, r *analyze.Report, served bool) error {
	data, err := page.Gather(r)
	if err != nil {
		return err
	}
	data.Served = served
	return writePage(w, human.Shorten(data.Command, 60), r.Conclusion, data)
}

// WriteDiff writes the page of a comparison, given the reports of the runs that stand for its sides.
func WriteDiff(w io.Writer, c *diff.Comparison, a, b *analyze.Report) error {
	data, err := page.GatherDiff(c, [2]*analyze.Report{a, b})
	if err != nil {
		return err
	}
	return writePage(w, human.Shorten(c.A.Result, 30)+" and "+human.Shorten(c.B.Result, 30), c.Conclusion, data)
}
