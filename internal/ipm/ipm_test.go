package ipm

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	s       = time.Second
	hostile = "a b\" <script>&'$(touch pwned);`touch pwned`\n</region>\x1b[2J\u202eé\xff%s/.."
)

// sample has two ranks of 10 and 6 seconds. Both are in "solve", and rank 1 alone in "halo" within it and in "io".
func sample() *profile.Job {
	node := &profile.Node{
		Host:      profile.Host{Name: "n1", Architecture: "amd64"},
		Functions: []profile.Function{{Name: "MPI_Send"}, {Name: "MPI_Irecv"}, {Name: "MPI_Barrier"}},
	}
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	rank := func(rank profile.Rank, wall, mpi time.Duration, memory uint64, regions []profile.Region, calls ...profile.Call) *profile.Process {
		for i := range calls {
			calls[i].Site, calls[i].Comm = profile.None, profile.None
		}
		return &profile.Process{
			Node: node, Rank: rank, Size: 2, Command: []string{"./app", "42"}, ABI: "mpich", Phase: profile.Finalized, Ended: true,
			Started: start, Observed: start.Add(11 * s), Wall: wall, MPI: mpi, Regions: regions, Calls: calls, Threads: []profile.Thread{{}},
			Usage: &profile.Usage{User: 5 * s, System: s, PeakMemoryBytes: memory},
		}
	}
	return &profile.Job{Size: 2, Ranks: []*profile.Process{
		rank(0, 10*s, 1*s, 1<<30, []profile.Region{{Wall: 6 * s}, {Name: "solve", Entries: 2, Wall: 4 * s, MPI: s}},
			profile.Call{Function: 0, Peer: 1, SizeClass: 31, Calls: 3, Timed: 3, Time: s, BytesSent: 6_000_000_001, MessagesSent: 3, Region: 1}),
		rank(1, 6*s, 3*s, 1<<29, []profile.Region{
			{Wall: s}, {Name: "solve", Entries: 2, Wall: s}, {Parent: 1, Name: "halo", Entries: 4, Wall: 2 * s, MPI: s},
			{Name: "io", Entries: 1, Wall: 2 * s, MPI: 2 * s},
		},
			profile.Call{Function: 1, Peer: profile.PeerAny, SizeClass: profile.None, Calls: 4, Timed: 4, Time: s, Region: 2},
			profile.Call{Function: 1, Peer: 0, SizeClass: 31, BytesReceived: 6_000_000_001, MessagesReceived: 3, Region: 2},
			profile.Call{Function: 2, Peer: profile.PeerNone, SizeClass: profile.None, Calls: 5, Timed: 5, Time: 2 * s, Region: 3}),
	}}
}

// withCounts gives each rank 1e9 scalar and 6e9 four-wide double operations, and 5e9 single ones.
func withCounts(j *profile.Job) *profile.Job {
	j.Ranks[0].Node.Counting = &profile.Counting{Counters: []profile.Counter{
		{Name: "scalar", Role: profile.RoleFlops, Weight: 1, Precision: 64, Requested: true},
		{Name: "packed", Role: profile.RoleFlops, Weight: 4, Precision: 64, Requested: true},
		{Name: "single", Role: profile.RoleFlops, Weight: 1, Precision: 32},
		{Name: "PAPI_L1_DCM", Requested: true, Problem: "it is refused"},
	}}
	for _, p := range j.Ranks {
		p.Counts = &profile.Counts{}
		for i, n := range []uint64{1e9, 6e9, 5e9} {
			p.Counts.Threads = append(p.Counts.Threads, profile.ThreadCount{Counter: i, Count: n, Time: s, Running: s})
		}
	}
	return j
}

func withHostileText(j *profile.Job) *profile.Job {
	j.Ranks[0].Node.Host.Name = hostile
	for _, p := range j.Ranks {
		p.Command, p.Regions[1].Name = []string{"-" + hostile + "x `touch pwned`", hostile}, hostile
	}
	j.Ranks[1].Regions[3].Name = strings.Replace(hostile, " ", "!", 1) // it comes to the same label
	return j
}

func environment(entries ...string) func(string) string {
	return func(name string) string {
		for _, e := range entries {
			if value, ok := strings.CutPrefix(e, name+"="); ok {
				return value
			}
		}
		return map[string]string{"TZ": "UTC"}[name]
	}
}

func reportOf(t *testing.T, j *profile.Job, o analyze.Options) *analyze.Report {
	t.Helper()
	r, err := analyze.Analyze(&profile.Profile{Jobs: []*profile.Job{j}}, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

type writer func(io.Writer, *analyze.Report, Settings) error

func written(t *testing.T, write writer, r *analyze.Report, env ...string) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b, r, ForReport(environment(env...))); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// want ignores the amount of space between words.
func want(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestBannerLayout(t *testing.T) {
	got := written(t, WriteBanner, reportOf(t, sample(), analyze.Options{}))
	expected := strings.ReplaceAll(`##IPMv2.0.6########################################################
#
# command   : ./app 42                  $
# start     : Fri Jan 02 03:04:05 2026   host      : n1              $
# stop      : Fri Jan 02 03:04:16 2026   wallclock : 10.00
# mpi_tasks : 2 on 1 nodes               %comm     : 25.00
# mem [GB]  : 1.50                       gflop/sec : n/a
#
#           :       [total]        <avg>          min          max
# wallclock :         16.00         8.00         6.00        10.00 $
# MPI       :          4.00         2.00         1.00         3.00 $
# %wall     :
#   MPI     :                      30.00        10.00        50.00 $
# #calls    :
#   MPI     :            12            6            3            9
# mem [GB]  :          1.50         0.75         0.50         1.00 $
#
#                             [time]        [count]        <%wall>
# MPI_Barrier                   2.00              5          12.50
# MPI_Irecv                     1.00              4           6.25
# MPI_Send                      1.00              3           6.25
#
# producer  : gprof-mpi `, "$", "")
	if !strings.HasPrefix(got, expected) || strings.Contains(got, "halo") {
		t.Errorf("got:\n%s\nwant it to start, and to have no inner region:\n%s", got, expected)
	}
	want(t, got, "'ipm_noregion' # : [total] <avg> min max # wallclock : 7.00 3.50 1.00 6.00",
		"'ipm_main' -> 'solve' # : [total] <avg> min max # wallclock : 7.00 3.50 3.00 4.00 # MPI : 2.00 1.00 1.00 1.00",
		"'ipm_main' -> 'io' # : [total] <avg> min max # wallclock : 2.00 1.00 0.00 2.00")
}

func TestBannerSaysWhatItIsOf(t *testing.T) {
	banner := func(j *profile.Job, o analyze.Options, env ...string) string {
		return written(t, WriteBanner, reportOf(t, j, o), env...)
	}
	got := banner(sample(), analyze.Options{}, "IPM_REPORT=Terse", "IPM_NESTED_REGIONS=1")
	want(t, got, "'ipm_main' -> 'solve' -> 'halo'")
	if strings.Contains(got, "MPI_Send") {
		t.Errorf("not terse:\n%s", got)
	}
	want(t, banner(sample(), analyze.Options{Region: "solve"}), "wallclock : 4.00", "# only : the time in 'solve'")
	// 2 × (1 + 4 × 6 + 5) GFLOP in 10 s.
	want(t, banner(withCounts(sample()), analyze.Options{}), "gflop/sec : 6.00",
		"PAPI_DP_OPS : 50000000000 25000000000 25000000000 25000000000", "PAPI_L1_DCM : n/a (it is refused)")

	j := withCounts(sample())
	j.Size, j.Ranks[1].Phase, j.Ranks[1].Usage, j.Ranks[1].Counts = 4, profile.Aborted, nil, nil
	want(t, banner(j, analyze.Options{}), "mem [GB] : n/a gflop/sec : n/a", "PAPI_DP_OPS : n/a", "# status : aborted",
		"# partial : the figures are of 2 of 4 ranks; there is no record of ranks 2-3")
}

type loggedRegion struct {
	Label  string         `xml:"label,attr"`
	Name   string         `xml:"name,attr"`
	Wall   float64        `xml:"wtime,attr"`
	Within []loggedRegion `xml:"regions>region"`
}

type logged struct {
	Tasks []struct {
		Command string         `xml:"cmdline"`
		Regions []loggedRegion `xml:"regions>region"`
		Entries []struct {
			Bytes uint64 `xml:"bytes,attr"`
			Peer  int    `xml:"orank,attr"`
			Count uint64 `xml:"count,attr"`
		} `xml:"hash>hent"`
	} `xml:"task"`
}

func parsed(t *testing.T, text string) (log logged) {
	t.Helper()
	if err := xml.Unmarshal([]byte(text), &log); err != nil {
		t.Fatal(err, text)
	}
	return log
}

func TestLog(t *testing.T) {
	r := reportOf(t, sample(), analyze.Options{})
	text := written(t, WriteLog, r, "IPM_NESTED_REGIONS=1")
	want(t, text, `<perf wtime="1.00000e+01" utime="5.00000e+00" stime="1.00000e+00" mtime="1.00000e+00" gflop="NaN" gbyte="1.00000e+00" >`,
		`<func name="MPI_Send" count="3" bytes="6000000001" `)
	log := parsed(t, text)
	for got, expected := range map[string]string{
		fmt.Sprint(log.Tasks[0].Entries): "[{2000000000 1 2} {2000000001 1 1}]",
		fmt.Sprint(log.Tasks[1].Entries): "[{0 0 1} {2000000000 0 2} {2000000001 0 1} {0 0 5}]",
		fmt.Sprint(log.Tasks[1].Regions): "[{ipm_noregion ipm_noregion 1 []} {solve solve 3 [{halo halo 2 []}]} {io io 2 []}]",
	} {
		if got != expected {
			t.Errorf("got %s, want %s", got, expected)
		}
	}
	if terse := written(t, WriteLog, r, "IPM_LOG=terse"); strings.Contains(terse, "<hash") || strings.Contains(terse, "halo") {
		t.Errorf("not terse:\n%s", terse)
	}
}

func TestOneCallWithManyMessagesKeepsItsBytes(t *testing.T) {
	var calls, bytes uint64
	for _, e := range entriesFor("MPI_Startall", []*profile.Call{
		{Calls: 2, Time: s}, {Peer: 1, MessagesSent: 2, BytesSent: 11}, {Peer: 2, MessagesReceived: 2, BytesReceived: 100},
	}) {
		calls, bytes = calls+e.calls, bytes+e.calls*e.bytes
	}
	if calls != 2 || bytes != 111 {
		t.Error(calls, bytes)
	}
}

func TestTextStaysText(t *testing.T) {
	r := reportOf(t, withHostileText(sample()), analyze.Options{})
	banner, text := written(t, WriteBanner, r), written(t, WriteLog, r)
	for line := range strings.Lines(banner) {
		if line[0] != '#' || strings.ContainsAny(line, "\x1b\u202e\ufffd") {
			t.Errorf("%q", line)
		}
	}
	task := parsed(t, text).Tasks[1]
	if strings.Contains(text, "<script") || !strings.Contains(task.Command, `a b" <script>&`) || !strings.Contains(task.Regions[1].Name, "é") ||
		task.Regions[1].Label == task.Regions[2].Label {
		t.Errorf("%+v", task)
	}
}

func TestReleasedResults(t *testing.T) {
	dirs, _ := filepath.Glob("../../profile/testdata/v*")
	if len(dirs) == 0 {
		t.Fatal("there are none")
	}
	for _, dir := range dirs {
		p, err := profile.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		r := reportOf(t, p.Jobs[0], analyze.Options{})
		banner := written(t, WriteBanner, r)
		want(t, banner, fmt.Sprintf("wallclock : %.2f", *r.Job.WallSeconds))
		for _, f := range r.MPI.Functions {
			want(t, banner, fmt.Sprintf("%s %.2f %d", f.Name, f.Seconds, f.Calls))
		}
		if log := parsed(t, written(t, WriteLog, r)); len(log.Tasks) != len(r.Ranks) {
			t.Errorf("%s: %+v", dir, log)
		}
	}
}

func TestAReportOfFiguresIsRefused(t *testing.T) {
	err := WriteBanner(io.Discard, reportOf(t, sample(), analyze.Options{FiguresOnly: true}), ForReport(nil))
	want(t, fmt.Sprint(err), "with FiguresOnly")
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		env         string
		quiet       bool
		banner, log Level
		problems    int
	}{
		{"", false, Terse, Terse, 0}, {"IPM_OUTFILE=x", true, None, None, 0}, {"IPM_REPORT=FULL", true, Full, None, 0},
		{"IPM_LOG=None", false, Terse, None, 0}, {"IPM_LOG=ful", false, Terse, Terse, 1},
	} {
		if got, problems := ForJob(environment(c.env), c.quiet); got.Banner != c.banner || got.Log != c.log || len(problems) != c.problems {
			t.Errorf("%+v: %+v, %v", c, got, problems)
		}
	}
}

func TestOnlyOutfileIsOverwritten(t *testing.T) {
	dir, r := t.TempDir(), reportOf(t, sample(), analyze.Options{})
	save := func(env ...string) string {
		settings, _ := ForJob(environment(append(env, "USER=../me")...), false)
		return fmt.Sprint(SaveLog(dir, r, settings))
	}
	want(t, save()+save()+save("IPM_OUTFILE=x")+save("IPM_OUTFILE=x")+save("IPM_OUTFILE=/dev/null"), strings.Repeat("<nil>", 5))
	want(t, save("IPM_LOGDIR=absent"), "does not exist, so the IPM log is in "+dir)
	want(t, save("IPM_LOGDIR=x"), "not a directory; choose another IPM_LOGDIR")
	want(t, save("IPM_OUTFILE=."), "not a regular file; choose another IPM_OUTFILE")
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	if stem := "_._me.1767323045.00000"; !slices.Equal(names, []string{stem + "0.ipm.xml", stem + "1.ipm.xml", stem + "2.ipm.xml", "x"}) {
		t.Error(names)
	}
}
