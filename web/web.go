// Package web renders a report as one HTML file that opens offline, and serves it.
//
// The page holds the report's conclusions, and the rows behind its sums. Its
// script, in ui, adds up the rows that pass the reader's filter and decides nothing.
package web

import (
	"errors"
	"io"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

var errNoRows = errors.New("a report that was read from JSON has no stacks or calls; analyse the result folder instead")

// Write writes the page of a report.
func Write(w io.Writer, r *analyze.Report) error { return writeReport(w, r, false) }

// writeReport links to pprof's views if the page is served.
func writeReport(w io.Writer, r *analyze.Report, served bool) error {
	data, err := gather(r, fullSize)
	if err != nil {
		return err
	}
	data.Served = served
	return writePage(w, human.Shorten(data.Command, 60), r.Conclusion, data)
}
