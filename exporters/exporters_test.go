package exporters

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/random"
)

const hostile = "=cmd|\x1b]0;x\a\n\u202e,\"\xff"

// worstReport has many ranks, functions and notes, and hostile text wherever text can be.
func worstReport(t *testing.T) *analyze.Report {
	node := &profile.Node{
		Host: profile.Host{Name: hostile}, Modules: []profile.Module{{Path: hostile}}, Stacks: profile.Stacks{{Caller: profile.None}},
		Locations: []profile.Location{{Frames: []profile.Frame{{Function: hostile + ";" + strings.Repeat("x", 200), File: hostile, Line: 1}}}},
	}
	var calls profile.Calls
	for i := range 30 {
		node.Functions = append(node.Functions, profile.Function{Name: fmt.Sprint("MPI_Neighbor_alltoallw_", i)})
		calls = append(calls, profile.Call{Function: i, Peer: profile.PeerFolded, Calls: 1e6, Time: time.Second, BytesSent: 1e12})
	}
	job := &profile.Job{Size: 2000}
	for rank := range 1000 {
		job.Ranks = append(job.Ranks, &profile.Process{
			Node: node, Rank: profile.Rank(2 * rank), Size: job.Size, Command: []string{hostile, strings.Repeat("x", 500)},
			Library: hostile, ABI: "mpich", Phase: profile.Running, Ended: true, Wall: time.Minute, MPI: time.Second,
			Calls: calls, Threads: []profile.Thread{{}}, Comms: []profile.Comm{{Name: hostile, Size: 1}},
			SampleRate: 1, Samples: profile.Samples{{Function: profile.None, Count: 1, CPU: time.Second}},
			Lost: profile.Lost{Receives: 1, Requests: 1, Arguments: 1, NewerFunctions: true, Comms: true},
		})
	}
	return analyzed(t, &profile.Profile{Jobs: []*profile.Job{job, job}, Damage: []profile.Damage{{File: hostile}}})
}

func analyzed(t *testing.T, p *profile.Profile) *analyze.Report {
	r, err := analyze.Analyze(p, analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func written(t *testing.T, name string, r *analyze.Report) string {
	var b strings.Builder
	f, err := Lookup(name)
	if err == nil {
		err = f.Write(&b, r, Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// fittingSummary returns a report's summary, which must fit a screen.
func fittingSummary(t *testing.T, r *analyze.Report) string {
	var b strings.Builder
	if err := Summary(&b, r, Options{}); err != nil {
		t.Fatal(err)
	}
	wantFit(t, b.String(), 22)
	return b.String()
}

func wantFit(t *testing.T, text string, mostLines int) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > mostLines || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 || strings.Contains(line, "\x1b") }) {
		t.Errorf("this does not fit %d lines of 80 plain characters:\n%.9000s", mostLines, text)
	}
}

func TestSummaryFitsOneScreen(t *testing.T) {
	wantMatches(t, fittingSummary(t, worstReport(t)), "^The job ended early", "more notes")
}

func TestTextStaysText(t *testing.T) {
	r := worstReport(t)
	for _, name := range []string{"text", "csv", "folded"} {
		if out := written(t, name, r); strings.ContainsAny(out, "\x1b\a\u202e\ufffd") {
			t.Errorf("%s has control characters", name)
		}
	}
	if stack, _, _ := strings.Cut(written(t, "folded", r), "\n"); strings.Contains(stack, ";") || !strings.HasSuffix(stack, "x 1000000000") {
		t.Errorf("one frame became %s", stack)
	}
	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", r))).ReadAll()
	if err != nil || len(rows) != 1+1000*30 {
		t.Fatal(len(rows), err)
	}
	// No call was timed, so there is no shortest or longest.
	if got, want := strings.Join(rows[1], ";"),
		`0;'=cmd|\x1b]0;x\a\n\u202e,"\xff;MPI_Neighbor_alltoallw_0;1000000;1.000000000;;;1000000000000;0;1000000`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEstimatedTimesAreMarked(t *testing.T) {
	node := &profile.Node{Functions: []profile.Function{{Name: "MPI_Test"}}, Locations: []profile.Location{{Module: profile.None}}}
	polls := profile.Call{Comm: profile.None, Peer: profile.PeerNone, SizeClass: profile.None, Calls: 100, Timed: 3, Time: time.Second}
	job := &profile.Job{Size: 1, Ranks: []*profile.Process{{
		Node: node, Size: 1, Phase: profile.Finalized, Wall: time.Minute, MPI: time.Second, Threads: []profile.Thread{{}}, Calls: profile.Calls{polls},
	}}}
	r := analyzed(t, &profile.Profile{Jobs: []*profile.Job{job}})
	for format, want := range map[string]string{"csv": ",97\n", "ipm": "# estimated : the time in MPI_Test", "ipm-xml": `kind="estimated"`} {
		wantMatches(t, written(t, format, r), want)
	}
}

func TestEfficienciesAreMarkedIfTheyRestOnEstimatedPolling(t *testing.T) {
	r := pipeline(t, 10, random.Whole, analyze.Options{}) // 3 ranks of 1 s, so 1% is 30 ms
	for _, c := range []struct {
		estimated    bool
		betweenPolls float64
		mark         string
	}{{true, 0.031, "~"}, {true, 0.029, ""}, {false, 1, ""}} {
		r.Waiting.Estimated, r.Waiting.BetweenPollsSeconds = c.estimated, c.betweenPolls
		// The ranks work for 100, 40 and 0 ms of each 100.
		wantMatches(t, written(t, "text", r), fmt.Sprintf(`efficiency %[1]s47%% = load balance %[1]s47%% x communication %[1]s>?(99|100)`, c.mark))
	}
}

func TestFormatsThatNeedTheDetailRefuseAReportWithoutIt(t *testing.T) {
	p, err := profile.Load("../testdata/released/1")
	if err != nil {
		t.Fatal(err)
	}
	r, err := analyze.Analyze(p, analyze.Options{FiguresOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range Formats() {
		if err := format.Write(io.Discard, r, Options{}); (err == nil) != format.FiguresOnly {
			t.Errorf("%s: %v", format.Name, err)
		}
	}
}

func TestASavingOfNothingIsLeftOut(t *testing.T) {
	r := worstReport(t)
	r.Findings = []report.Finding{{Advice: "Try this.", SavingSeconds: new(0.0)}, {Advice: "Try that.", SavingSeconds: new(2.0)}}
	if text := written(t, "text", r); strings.Count(text, "could save") != 1 {
		t.Error(text)
	}
}

func TestNamesAreWholeInAPipeAndInAWideTerminal(t *testing.T) {
	r := worstReport(t)
	for columns, whole := range map[int]bool{Unlimited: true, 400: true, 80: false, 40: false} {
		var b strings.Builder
		if err := Summary(&b, r, Options{Columns: columns}); err != nil {
			t.Fatal(err)
		}
		// It stands in the conclusion and in the table.
		if got := strings.Count(b.String(), strings.Repeat("x", 200)); (got >= 2) != whole || got == 1 {
			t.Errorf("in %d columns, the name is whole %d times", columns, got)
		}
	}
}

func TestNoWeightyFindingIsHidden(t *testing.T) {
	r := worstReport(t)
	r.Findings = nil
	for i := range 30 { // the run took 60 s
		r.Findings = append(r.Findings, report.Finding{Message: fmt.Sprintf("Finding %d.", i), SavingSeconds: new(30.5 - float64(i))})
	}
	var b strings.Builder
	if err := Summary(&b, r, Options{}); err != nil {
		t.Fatal(err)
	}
	wantMatches(t, b.String(), `Finding 0\.`, `Finding 27\.\nThe full report has 2 more findings`)
}
