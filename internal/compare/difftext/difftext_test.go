package difftext

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/internal/text/schemagen"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// wantFitAndValid checks a comparison's text against the columns, and its JSON against the schema.
func wantFitAndValid(t *testing.T, a, b diff.Run) {
	t.Helper()
	c, err := diff.Compare([]diff.Run{a}, []diff.Run{b}, diff.Options{FailAbove: new(5.0)})
	var text strings.Builder
	if err == nil {
		err = Write(&text, c, false, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := schemagen.Validator(t, diff.Schema)(jsonout.JSON(c)); err != nil {
		t.Error(err)
	}
	for line := range strings.SplitSeq(text.String(), "\n") {
		if human.Width(line) > terminal.Columns || strings.ContainsAny(line, "\x1b\r\t") {
			t.Errorf("%q", line)
		}
	}
}

func TestReleasedResults(t *testing.T) {
	dirs, _ := filepath.Glob("../../../profile/testdata/v*")
	var runs []diff.Run
	for _, dir := range dirs {
		p, err := profile.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		r, err := analyze.Analyze(p, analyze.Options{})
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, diff.Run{Name: dir, Report: r})
	}
	if len(runs) < 2 {
		t.Fatal("the released results are missing")
	}
	for _, a := range runs {
		for _, b := range runs {
			wantFitAndValid(t, a, b)
		}
	}
}

func TestLongNamesAndLargeFiguresFit(t *testing.T) {
	run := func(name string, seconds float64, n uint64) diff.Run {
		name = strings.Repeat(name+"\x1b[2J\r", 40)
		thread := report.Thread{
			CPUSeconds: &seconds, QueuedSeconds: &seconds, AllowedCPUs: "0,2,4,6,8,10,12,14,16", Migrations: &n,
			VoluntarySwitches: &n, InvoluntarySwitches: &n, MinorFaults: &n, MajorFaults: &n,
		}
		totals := report.Totals{Calls: n, Seconds: seconds, MinSeconds: new(1e-3), BytesSent: &n}
		return diff.Run{Name: name, Report: &analyze.Report{Report: report.Report{
			Job: report.Job{
				Command: []string{name}, Status: report.Completed, Ranks: 1, WallSeconds: &seconds, MPILibrary: name, Region: name,
				Variables: map[string]string{name: name},
			},
			MPI:      report.MPI{Functions: []report.Function{{Name: "MPI_Ineighbor_alltoallw_init", Totals: totals, Sizes: []report.Size{{Totals: totals}}}}},
			Sampling: &report.Sampling{Samples: n},
			Hotspots: []report.Hotspot{{Function: name, SelfSeconds: seconds, Samples: n}},
			Ranks:    []report.Rank{{Rank: 9999, WallSeconds: &seconds, Threads: []report.Thread{thread}}},
		}}}
	}
	wantFitAndValid(t, run("a", 0.0123, 99999), run("b", 123456, 1e12))
}
