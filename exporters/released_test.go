package exporters

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// What testdata/released/released.c does.
const (
	ranks, steps  = 4, 10
	culprit       = 2
	sumBytes      = 16 * 8
	haloBytes     = 100 * 4 // times the sender's rank + 1
	lipsumSeconds = steps * (0.2 + 3*0.05)
)

// The folders in testdata/released were recorded from real jobs, and are never written again.
func TestReleasedResultsOpenInEveryFormat(t *testing.T) {
	checks := map[string]func(*testing.T, string){
		"text": releasedText, "json": releasedJSON, "html": releasedHTML, "csv": releasedCSV,
		"pprof": releasedPprof, "folded": releasedFolded, "ipm": releasedBanner, "ipm-xml": releasedLog, "perfetto": releasedPerfetto,
	}
	for name, r := range storedReports(t, "../testdata/released/[0-9]*") {
		for _, format := range Formats() {
			t.Run(name+"/"+format.Name, func(t *testing.T) {
				if checks[format.Name] == nil {
					t.Fatal("this format has no check here; add one")
				}
				checks[format.Name](t, written(t, format.Name, r))
			})
		}
	}
}

// The other folders hold only the caller of each MPI call.
func TestAReleasedResultKeepsItsCallPaths(t *testing.T) {
	first := storedReports(t, "../testdata/released/1-paths")["1-paths"].MPI.CallPaths[0]
	if first.Name != "MPI_Allreduce" || first.Calls != ranks*steps || first.Partial || !slices.Equal(first.Path, []string{"main"}) {
		t.Errorf("%+v", first)
	}
}

// The figures are those of testdata/released/states.c.
func TestAReleasedResultKeepsItsStates(t *testing.T) {
	r := storedReports(t, "../testdata/released/1-states")["1-states"]
	if f := r.IO.Files[0]; f.Path != "/home/user/released.dat" || f.Writes != 3*ranks || f.BytesWritten != 300*ranks {
		t.Errorf("%+v", f)
	}
	if g := r.OpenMP.Regions[0]; g.Place() != "prepare (states.c:12)" || g.Calls != 7*ranks || g.Threads != 2 {
		t.Errorf("%s: %+v", g.Place(), g)
	}
	slept := func(w report.WaitPath) bool {
		return w.Name == "usleep" && w.Place() == "prepare (states.c:18)" && math.Abs(w.Seconds/ranks-0.1) < 0.02
	}
	if !slices.ContainsFunc(r.Waits, slept) {
		t.Errorf("%+v", r.Waits)
	}
}

// storedReports analyses the results whose folders match a pattern, and returns them by name.
func storedReports(t *testing.T, pattern string) map[string]*analyze.Report {
	dirs, _ := filepath.Glob(pattern)
	if dirs == nil {
		t.Fatal("there is no result in", pattern)
	}
	reports := map[string]*analyze.Report{}
	for _, dir := range dirs {
		p, err := profile.Load(dir)
		if err != nil || p.Damage != nil {
			t.Fatal(dir, "cannot be read whole:", err)
		}
		reports[filepath.Base(dir)] = analyzed(t, p)
	}
	return reports
}

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("want %s in:\n%.6000s", pattern, text)
		}
	}
}

func wantLipsum(t *testing.T, seconds float64) {
	t.Helper()
	if math.Abs(seconds-lipsumSeconds) > 0.05*lipsumSeconds {
		t.Errorf("lipsum takes %.2f s, want %.2f", seconds, lipsumSeconds)
	}
}

// rankTotals returns a rank's calls, bytes sent and bytes received in the functions that move data.
func rankTotals(rank int) map[string]string {
	broadcast := "1 0 20"
	if rank == 0 {
		broadcast = "1 20 0"
	}
	return map[string]string{
		"MPI_Bcast":     broadcast,
		"MPI_Allreduce": fmt.Sprint(steps, steps*sumBytes, steps*sumBytes),
		"MPI_Sendrecv":  fmt.Sprint(steps, steps*haloBytes*(rank+1), steps*haloBytes*((rank+ranks-1)%ranks+1)),
	}
}

func releasedJSON(t *testing.T, text string) {
	var r analyze.Report
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatal(err)
	}
	if r.Job.Status != report.Completed || len(r.Ranks) != ranks || len(r.MPI.Traffic) != ranks || len(r.Culprits) == 0 || len(r.Hotspots) == 0 {
		t.Fatal(text)
	}
	for i, rank := range r.Ranks {
		for name, want := range rankTotals(i) {
			if !slices.ContainsFunc(rank.Functions, func(f report.Function) bool {
				return f.Name == name && fmt.Sprint(f.Calls, *f.BytesSent, *f.BytesReceived) == want
			}) {
				t.Errorf("rank %d lacks %s %s", i, name, want)
			}
		}
		if want := (report.Traffic{From: i, To: (i + 1) % ranks, Messages: steps, Bytes: uint64(steps * haloBytes * (i + 1))}); !slices.Contains(r.MPI.Traffic, want) {
			t.Errorf("traffic %v lacks %v", r.MPI.Traffic, want)
		}
	}
	if c := r.Culprits[0]; c.Rank != culprit || c.Estimated || c.Function == nil || *c.Function != "lipsum" {
		t.Errorf("the culprit is %+v", c)
	}
	if h := r.Hotspots[0]; h.Function != "lipsum" || h.Kernel == nil || h.Kernel.Arithmetic != "floating-point" {
		t.Errorf("the hotspot is %+v", h)
	}
	wantLipsum(t, r.Hotspots[0].TotalSeconds)
	if m := r.Mistakes(); len(m) != 1 || m[0].Kind != "type-mismatch" || !slices.Contains(m[0].Ranks, 3) {
		t.Errorf("the mistakes are %+v", m)
	}
	for name, function := range map[string]string{"solve": "MPI_Allreduce", "halo": "MPI_Sendrecv"} {
		if !slices.ContainsFunc(r.Regions, func(g report.Region) bool {
			return g.Name == name && g.Entries == ranks*steps && g.Functions[0].Name == function && g.Functions[0].Calls == ranks*steps
		}) {
			t.Errorf("no region %s has all calls of %s", name, function)
		}
	}
}

func releasedText(t *testing.T, text string) {
	wantMatches(t, text, `Rank\s+2\s+spends`, `MPI_Allreduce .* 40 `, `MPI_FLOAT`, `solve .* 40`, `released\.c:30`)
}

func releasedHTML(t *testing.T, text string) {
	wantMatches(t, text, `(?i)^<!doctype html>`, `Rank 2 spends`, `"type-mismatch"`, `"lipsum"`, `"halo"`)
}

func releasedCSV(t *testing.T, text string) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, row := range rows {
		got[row[0]+row[2]] = row[3] + " " + row[7] + " " + row[8]
	}
	for rank := range ranks {
		for name, want := range rankTotals(rank) {
			if have := got[strconv.Itoa(rank)+name]; have != want {
				t.Errorf("rank %d has %s %s, want %s", rank, name, have, want)
			}
		}
	}
}

func releasedPprof(t *testing.T, text string) {
	p, err := pprof.ParseData([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for _, s := range p.Sample {
		for _, l := range s.Location {
			for _, line := range l.Line {
				for i, value := range s.Value {
					sums[line.Function.Name+" "+p.SampleType[i].Type] += value
				}
			}
		}
	}
	if got := sums["MPI_Allreduce mpi_calls"]; got != ranks*steps {
		t.Errorf("MPI_Allreduce has %d calls", got)
	}
	wantLipsum(t, float64(sums["lipsum cpu"])/1e9)
}

func releasedFolded(t *testing.T, text string) {
	var micros float64
	for _, match := range regexp.MustCompile(`(?m)main;lipsum.* (\d+)$`).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(match[1], 64)
		micros += n
	}
	wantLipsum(t, micros/1e6)
}

func releasedPerfetto(t *testing.T, text string) {
	wantAnswers(t, text, map[string]string{
		`select count(*) from slice where name = 'MPI_Allreduce'`: fmt.Sprint(ranks * steps),
		`select count(*) from flow`:                               fmt.Sprint(ranks * steps),
		`select t.name from slice s join track t on t.id = track_id where s.name = 'lipsum' group by t.id order by sum(dur) desc limit 1`: fmt.Sprint("rank ", culprit),
	})
}

func releasedBanner(t *testing.T, text string) {
	wantMatches(t, text, `mpi_tasks +: 4 on 1 nodes`, `released`)
}

func releasedLog(t *testing.T, text string) {
	var log struct {
		Tasks []struct {
			Entries []struct {
				Call  string `xml:"call,attr"`
				Count int    `xml:"count,attr"`
			} `xml:"hash>hent"`
		} `xml:"task"`
	}
	if err := xml.Unmarshal([]byte(text), &log); err != nil || len(log.Tasks) != ranks {
		t.Fatalf("%v\n%s", err, text)
	}
	for rank, task := range log.Tasks {
		calls := map[string]int{}
		for _, e := range task.Entries {
			calls[e.Call] += e.Count
		}
		if calls["MPI_Allreduce"] != steps || calls["MPI_Sendrecv"] != steps || calls["MPI_Bcast"] != 1 {
			t.Errorf("rank %d has %v", rank, calls)
		}
	}
}
