// Package exporters writes a report in each output format. They decide nothing.
package exporters

import (
	_ "embed" // for the schema
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/ipm"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/web"
)

// Options adjusts the output.
type Options struct {
	// Color allows terminal colours in text.
	Color bool
	// Columns is the width of the terminal, to which names are shortened. It is 80 if it is 0.
	Columns int
	// Getenv gives the variables of IPM that the ipm formats follow. If it is nil, none is set.
	Getenv func(name string) string
	// From and To choose a span of the run, in a format that is Timed. A To of 0 stands for its end.
	From, To time.Duration
}

// Unlimited is the Columns of a pipe or a file, in which no name is shortened.
const Unlimited = terminal.Unlimited

// Format is one way to write a report.
type Format struct {
	Name string
	Help string
	// Binary says that the output is not for a terminal.
	Binary bool
	// FiguresOnly says that a report made with that option of analyze is enough.
	FiguresOnly bool
	// Timed says that it shows single calls, so that a span of time can be chosen, and no region.
	Timed bool
	// Check, if not nil, says before anything is written what a reader should know, or why nothing should be.
	Check func(*analyze.Report, Options) (remark string, err error)
	Write func(io.Writer, *analyze.Report, Options) error
}

// Formats returns every format, the default first.
func Formats() []Format {
	return []Format{
		{Name: "text", Help: "tables for a terminal", FiguresOnly: true, Write: writeText},
		{Name: "json", Help: "everything, as `report --schema` describes it", FiguresOnly: true, Write: writeJSON},
		{Name: "html", Help: "one file for a browser, which opens offline", Write: writeHTML},
		{Name: "csv", Help: "one row for each rank and MPI function", FiguresOnly: true, Write: writeCSV},
		{Name: "pprof", Help: "CPU time, MPI time and bytes by stack, for `go tool pprof`", Binary: true, Check: checkPprof, Write: writePprof},
		{Name: "folded", Help: "microseconds by stack, for flamegraph.pl and speedscope", Write: writeFolded},
		{Name: "perfetto", Help: "single calls and messages, for ui.perfetto.dev", Binary: true, Timed: true, Check: checkPerfetto, Write: writePerfetto},
		{Name: "ipm", Help: "a banner in IPM's layout", Write: writeIPMBanner},
		{Name: "ipm-xml", Help: "a log in IPM's layout, for ipm_parse", Write: writeIPMLog},
	}
}

// Lookup returns the format with the given name.
func Lookup(name string) (Format, error) {
	var names []string
	for _, f := range Formats() {
		if strings.EqualFold(f.Name, name) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return Format{}, fmt.Errorf("there is no format %q; choose one of %s", name, strings.Join(names, ", "))
}

// Schema is the JSON Schema of the json format.
//
//go:generate go test -run TestGeneratedFilesAreFresh -update
//go:embed report.schema.gen.json
var Schema string

func writeJSON(w io.Writer, r *analyze.Report, _ Options) error {
	return jsonout.WriteJSON(w, r)
}

func writeHTML(w io.Writer, r *analyze.Report, _ Options) error {
	return web.Write(w, r)
}

func writeIPMBanner(w io.Writer, r *analyze.Report, o Options) error {
	return ipm.WriteBanner(w, r, ipm.ForReport(o.Getenv))
}

func writeIPMLog(w io.Writer, r *analyze.Report, o Options) error {
	return ipm.WriteLog(w, r, ipm.ForReport(o.Getenv))
}
