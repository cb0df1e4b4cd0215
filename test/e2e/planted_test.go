package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// plan is one run of testdata/planted.c.
type plan struct {
	pattern      string
	ranks, steps int
	every        int // steps, there is an extra; 0 for all
	base, extra  time.Duration
	culprits     []int
	turns, busy  bool
}

func (p plan) args() []string {
	mask := 0
	for _, rank := range p.culprits {
		mask |= 1 << rank
	}
	who := map[bool]string{false: strconv.Itoa(mask), true: "turns"}[p.turns]
	return strings.Fields(fmt.Sprintln("./app", p.pattern, p.steps, p.base.Microseconds(), p.extra.Microseconds(), who,
		map[bool]string{false: "sleep", true: "busy"}[p.busy], max(p.every, 1)))
}

// plant runs a plan in a sandbox that has built the program.
func (s sandbox) plant(p plan) *analyze.Report {
	s.Helper()
	s.Must("rm", "-rf", "result")
	return s.profile(p.ranks, p.args()...)
}

// extra returns a rank's extra time, as it measured that itself.
func (s sandbox) extra(rank int) (seconds float64) {
	s.Helper()
	if _, err := fmt.Sscan(s.Read(fmt.Sprint("planted.", rank)), &seconds); err != nil {
		s.Fatal(err)
	}
	return seconds
}

// caused returns the waiting that a lone culprit causes: every other rank loses all of its extra time.
// The decoy keeps to itself, and loses none.
func (s sandbox) caused(p plan) float64 {
	if p.pattern == "decoy" {
		p.ranks--
	}
	return float64(p.ranks-1) * s.extra(p.culprits[0])
}

var families = [][]string{
	{"barrier", "allreduce", "iallreduce"}, {"reduce", "bcast", "gather-scatter", "serial"}, {"halo", "sendrecv"},
	{"pipeline", "synchronous-pipeline", "sweep"}, {"master", "wildcard-master"}, {"nested"}, {"decoy"},
}

// generate returns the nth plan. Families take turns, and every fourth plan overflows the event budget, half of them with rare delays.
// The ranks sleep, so that 16 of them run on 2 cores as they would on 16.
func generate(n int, balanced bool) (p plan, overflows bool) {
	lots := rand.New(rand.NewPCG(20260102, uint64(n)))
	family := families[n%len(families)]
	p = plan{pattern: family[lots.IntN(len(family))], ranks: 4 + lots.IntN(13), steps: 10 + lots.IntN(50)}
	length := 900 * time.Millisecond
	if overflows = n%4 == 3; overflows {
		if p.steps, length = 4200+lots.IntN(800), 8*time.Second; p.pattern == "sweep" {
			p.steps /= 3 // it has three events in each
		}
	}
	rare := overflows && n%8 == 7
	slowdown := 2 + 6*lots.Float64()
	if balanced {
		p.base = length / time.Duration(p.steps)
		if p.pattern == "sweep" {
			p.base /= time.Duration(p.ranks)
		}
		return p, overflows
	}
	p.base = time.Duration(float64(length) / float64(p.steps) / slowdown)
	p.extra, p.culprits = time.Duration(float64(p.base)*(slowdown-1)), []int{lots.IntN(p.ranks)}
	if rare && p.pattern != "decoy" && p.pattern != "sweep" { // three long delays among thousands of empty steps
		p.base, p.extra, p.every = 0, 400*time.Millisecond, p.steps/3
	}
	switch p.pattern {
	case "sweep":
		p.base /= time.Duration(p.ranks) // each step has one of these for each rank
	case "serial":
		p.culprits[0] = 0
	case "decoy":
		p.culprits[0] = lots.IntN(p.ranks - 1)
	}
	return p, overflows
}

// generatedJobs is how many jobs have a culprit. `make accuracy` asks for 100.
func generatedJobs(t *testing.T) int {
	text := os.Getenv("GPROF_MPI_TEST_JOBS")
	switch {
	case text == "" && mpitest.Race: // the analysis has one goroutine
		return 1
	case text == "":
		return len(families) + 1
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("GPROF_MPI_TEST_JOBS: %v", err)
	}
	return n
}

func TestGeneratedJobsNameTheirCulprit(t *testing.T) {
	s, jobs := newSandbox(t, mpitest.OpenMPI()), generatedJobs(t)
	s.Build("planted.c")
	var wrong, off int
	var errors []float64
	for n := range jobs {
		p, overflows := generate(n, false)
		r := s.plant(p)
		if r.Waiting.Estimated != overflows {
			t.Errorf("job %d, %+v: estimated is %v", n, p, r.Waiting.Estimated)
		}
		if len(r.Culprits) == 0 || r.Culprits[0].Rank != p.culprits[0] {
			wrong++
			t.Logf("job %d, %+v: WRONG %+v", n, p, r.Culprits)
			continue
		}
		if p.pattern == "decoy" && *r.Ranks[p.ranks-1].Place != 1 {
			t.Errorf("job %d, %+v: the decoy is in place %d", n, p, *r.Ranks[p.ranks-1].Place)
		}
		miss := r.Culprits[0].WaitingCausedSeconds/s.caused(p) - 1
		if errors = append(errors, math.Abs(miss)); math.Abs(miss) > 0.15 {
			off++
		}
		t.Logf("job %d, %+v: %+.1f%%, %d named, %s", n, p, 100*miss, len(r.Culprits), r.Culprits[0].Cause)
	}
	if slices.Sort(errors); len(errors) > 0 {
		t.Logf("%d of %d right; the waiting is off by %.1f%% in the median and %.1f%% at most",
			jobs-wrong, jobs, 100*errors[len(errors)/2], 100*errors[len(errors)-1])
	}
	if wrong > jobs/50 || off > 0 {
		t.Errorf("of %d jobs, %d name the wrong rank and %d miss its waiting by over 15%%", jobs, wrong, off)
	}
}

func TestGeneratedBalancedJobsHaveNoCulprit(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Build("planted.c")
	for n := range min(generatedJobs(t), max(generatedJobs(t)/2, len(families)-1)) {
		p, _ := generate(n, true)
		if p.pattern == "decoy" { // it is not balanced
			continue
		}
		r := s.plant(p)
		if len(r.Culprits) > 0 {
			t.Errorf("job %d, %+v: %+v", n, p, r.Culprits)
		}
		t.Logf("job %d, %+v: %.1f%% of the time is put down to some rank; %d findings", n, p,
			100*r.Waiting.CausedSeconds / *r.Job.WallSeconds / float64(p.ranks), len(r.Findings))
	}
}
