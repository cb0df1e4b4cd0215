package diff

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

func planted(t *testing.T, change func(*synthetic.States)) *analyze.Report {
	job := synthetic.EveryState()
	job.NoCore = 0
	change(&job)
	r, err := analyze.Analyze(job.Profile(), analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func unchanged(*synthetic.States) {}

func TestEachLossIsNamed(t *testing.T) {
	const more = 20 * time.Second
	for _, want := range []struct {
		kind, words string
		seconds     float64
		change      func(*synthetic.States)
	}{
		// The same work, of which one thread gets all.
		{"thread-imbalance", "in relax (app.c:11)", 3, func(s *synthetic.States) { s.Parallel, s.Imbalance = time.Second, 4*time.Second }},
		{"serial-section", "outside parallel regions", 20, func(s *synthetic.States) { s.Serial += more }},
		{"lock-contention", "in tally, which calls pthread_mutex_lock", 20, func(s *synthetic.States) { s.Mutex += more }},
		{"io", "in /data/out.dat", 20, func(s *synthetic.States) { s.Writing += more }},
		{"off-cpu", "in nap, which calls usleep", 20, func(s *synthetic.States) { s.Sleep += more }},
		{"page-faults", "1.00 s in A, 21.0 s in B", 20, func(s *synthetic.States) { s.Faults += more }},
	} {
		a, b := planted(t, unchanged), planted(t, want.change)
		c := compared(t, a, b, Options{})
		if len(c.Causes) == 0 || c.Causes[0].Kind != want.kind || !near(c.Causes[0].Seconds, want.seconds) || !strings.Contains(c.Conclusion, want.words) {
			t.Errorf("%s: %v: %s", want.kind, kinds(c), c.Conclusion)
		}
		if back := compared(t, b, a, Options{}); len(back.Causes) == 0 || back.Causes[0].Kind != want.kind || !near(back.Causes[0].Seconds, -want.seconds) {
			t.Errorf("%s, reversed: %v", want.kind, kinds(back))
		}
	}
}

func TestLossesWithinNoiseAreNoCause(t *testing.T) {
	for _, change := range []func(*synthetic.States){unchanged, func(s *synthetic.States) {
		s.Writing, s.Mutex, s.Imbalance = s.Writing*3/2, s.Mutex*2, s.Imbalance*3/2
	}} {
		if c := compared(t, planted(t, unchanged), planted(t, change), Options{}); c.Significant {
			t.Error(kinds(c), c.Conclusion)
		}
	}
}

func TestStarvation(t *testing.T) {
	starved := func(s *synthetic.States) { s.NoCore = 10 * time.Second }
	c := compared(t, planted(t, unchanged), planted(t, starved), Options{})
	if c.Significant || !strings.Contains(c.Conclusion, "B waited up to 20.0 s for cores that other processes held") {
		t.Error(kinds(c), c.Conclusion)
	}
	// Repeats allow nothing for disturbances.
	thrice := func(r *analyze.Report) []Run { return slices.Repeat([]Run{{"run", r}}, 3) }
	c, err := Compare(thrice(planted(t, unchanged)), thrice(planted(t, starved)), Options{})
	if err != nil || len(c.Causes) == 0 || c.Causes[0].Kind != "starved" {
		t.Error(err, kinds(c))
	}
}

func TestAnEarlierResultHasNoStates(t *testing.T) {
	old := planted(t, unchanged)
	old.Time, old.Waits, old.OpenMP, old.IO = nil, nil, nil, nil
	c := compared(t, old, planted(t, unchanged), Options{})
	io := c.States.Time[slices.IndexFunc(c.States.Time, func(s StateTime) bool { return s.State == "io" })].Seconds
	noted := slices.ContainsFunc(c.Notes, func(n report.Note) bool { return n.Kind == "no-states" })
	if c.Significant || !noted || io.A != nil || !near(io.B, 14) || c.Files[0].Bytes.A != nil || c.States.Regions[0].Seconds.A != nil {
		t.Errorf("%+v", c)
	}
}

func TestFilesAndRegionsAreMatchedAfterAMove(t *testing.T) {
	moved := planted(t, func(s *synthetic.States) { s.Path = "/elsewhere/out.dat" })
	moved.OpenMP.Regions[0].Line = new(99)
	c := compared(t, planted(t, unchanged), moved, Options{})
	if len(c.Files) != 2 || !near(c.Files[0].Bytes.Ratio, 1) || len(c.States.Regions) != 1 || c.States.Regions[0].Place != "relax (app.c:99)" {
		t.Errorf("%+v %+v", c.Files, c.States.Regions)
	}
}

func TestALongerJoinIsNamed(t *testing.T) {
	joining := func(spent time.Duration) *analyze.Report {
		r := planted(t, func(s *synthetic.States) { s.Mutex = spent })
		for i := range r.Waits {
			if w := &r.Waits[i]; w.Contended {
				w.Name, w.Contended = "pthread_join", false
			}
		}
		return r
	}
	c := compared(t, joining(time.Second), joining(10*time.Second), Options{})
	if len(c.Causes) == 0 || c.Causes[0].Kind != "other-thread" || !near(c.Causes[0].Seconds, 9) {
		t.Error(kinds(c), c.Conclusion)
	}
}

func TestRegionsThatWereNotSeenAreNotZero(t *testing.T) {
	unseen := planted(t, unchanged)
	unseen.OpenMP, unseen.Notes = nil, []report.Note{{Kind: report.UnseenOpenMP}}
	c := compared(t, unseen, planted(t, func(s *synthetic.States) { s.Parallel, s.Imbalance = time.Second, 4*time.Second }), Options{})
	if region := c.States.Regions[0]; region.Seconds.A != nil || region.ImbalanceSeconds.A != nil || slices.Contains(kinds(c), "thread-imbalance") {
		t.Errorf("%v %+v", kinds(c), region)
	}
}
