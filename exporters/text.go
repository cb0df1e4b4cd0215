package exporters

import (
	"io"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// view is one of the three text reports, or a set of them.
type view int

const (
	summary view = 1 << iota // after a run
	status                   // of a running job
	fullReport
	allViews = summary | status | fullReport
)

// section is a part of the text reports. A source of data may add to other outputs too, through the optional fields.
type section struct {
	write func(*page, *report.Report)
	views view
	// csvRows returns a rank's further rows, from the column "function" on.
	csvRows func(*report.Rank) [][]string
	// pprof adds sample types and samples.
	pprof func(*pprofBuilder, *analyze.Report)
	// timelineRow returns a label and a strip to draw under a rank's timeline, or nil.
	timelineRow func(t *report.Timeline, binsPerColumn int) []string
}

// sections returns them in the order of the text. A new source of data adds one line here.
func sections() []section {
	return []section{
		{write: (*page).conclusion, views: allViews},
		{write: (*page).briefFindings, views: summary},
		{write: (*page).mistakes, views: status},
		{write: (*page).allFindings, views: fullReport},
		{write: (*page).positions, views: status | fullReport},
		{write: (*page).check, views: allViews},
		{write: (*page).mpiFunctions, views: allViews},
		{write: (*page).waiting, views: fullReport},
		{write: (*page).criticalPath, views: fullReport},
		{write: (*page).balance, views: fullReport},
		gpuSection,
		{write: (*page).states, views: fullReport, pprof: (*pprofBuilder).addStates},
		{write: (*page).openMP, views: fullReport},
		{write: (*page).waits, views: fullReport},
		{write: (*page).files, views: fullReport},
		{write: (*page).ownHotspots, views: allViews},
		{write: (*page).hotspots, views: allViews},
		{write: (*page).hotspotDetails, views: fullReport},
		{write: (*page).briefKernels, views: summary},
		{write: (*page).kernels, views: fullReport},
		{write: (*page).balance, views: summary | status},
		{write: (*page).waiting, views: summary},
		{write: (*page).briefStates, views: summary | status},
		{write: (*page).counters, views: fullReport},
		{write: (*page).callPaths, views: fullReport},
		{write: (*page).groups, views: fullReport},
		{write: (*page).ranks, views: fullReport},
		{write: (*page).threads, views: fullReport},
		{write: (*page).regions, views: fullReport},
		{write: (*page).sizes, views: fullReport},
		{write: (*page).traffic, views: fullReport},
		{write: (*page).communicators, views: fullReport},
		{write: (*page).variables, views: fullReport},
		{write: (*page).otherJobs, views: allViews},
		{write: (*page).footer, views: fullReport},
	}
}

func render(r *analyze.Report, o Options, v view, maxRows, maxNotes int) *page {
	p := newPage(o, v)
	p.maxRows, p.maxNotes = maxRows, maxNotes
	for _, s := range sections() {
		if s.views&v != 0 {
			s.write(p, &r.Report)
		}
	}
	return p
}

const briefRows, fullRows = 5, 15

// screenLines is what a summary may take, so that its caller can add a line and a prompt.
const screenLines = 22

// Summary writes the part of a report that fits a screen of 24 lines, unless its weighty findings take more.
func Summary(w io.Writer, r *analyze.Report, o Options) error {
	rows := briefRows
	notes := min(max(len(r.Notes), len(r.Findings)), screenLines)
	for {
		p := render(r, o, summary, rows, notes)
		if strings.Count(p.String(), "\n")+p.foldedLines <= screenLines || notes == 0 && rows == 1 {
			return p.Print(w)
		}
		// When there is much to say, tables and then notes and findings give way.
		if rows > 2 || notes == 0 {
			rows--
		} else {
			notes--
		}
	}
}

// Status writes where the ranks of a job are, and its profile so far.
func Status(w io.Writer, r *analyze.Report, o Options) error {
	return render(r, o, status, briefRows, len(r.Notes)).Print(w)
}

func writeText(w io.Writer, r *analyze.Report, o Options) error {
	return render(r, o, fullReport, fullRows, len(r.Notes)).Print(w)
}
