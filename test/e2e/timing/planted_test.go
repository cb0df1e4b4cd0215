package timing

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

var families = [][]string{
	{"barrier", "allreduce", "iallreduce"}, {"reduce", "bcast", "gather-scatter", "serial"}, {"halo", "sendrecv"},
	{"pipeline", "synchronous-pipeline", "sweep"}, {"master", "wildcard-master"}, {"nested"}, {"decoy"},
}

// generate returns the nth plan. Families take turns, and every fourth plan overflows the event budget, half of them with rare delays.
// The ranks sleep, so that 16 of them run on 2 cores as they would on 16.
func generate(n int, balanced bool) (p mpitest.Plan, overflows bool) {
	lots := rand.New(rand.NewPCG(20260102, uint64(n)))
	family := families[n%len(families)]
	p = mpitest.Plan{Pattern: family[lots.IntN(len(family))], Ranks: 4 + lots.IntN(13), Steps: 10 + lots.IntN(50)}
	length := 900 * time.Millisecond
	if overflows = n%4 == 3; overflows {
		if p.Steps, length = 4200+lots.IntN(800), 8*time.Second; p.Pattern == "sweep" {
			p.Steps /= 3 // it has three events in each
		}
	}
	rare := overflows && n%8 == 7
	slowdown := 2 + 6*lots.Float64()
	if balanced {
		p.Base = length / time.Duration(p.Steps)
		if p.Pattern == "sweep" {
			p.Base /= time.Duration(p.Ranks)
		}
		return p, overflows
	}
	p.Base = time.Duration(float64(length) / float64(p.Steps) / slowdown)
	p.Extra, p.Culprits = time.Duration(float64(p.Base)*(slowdown-1)), []int{lots.IntN(p.Ranks)}
	if rare && p.Pattern != "decoy" && p.Pattern != "sweep" { // three long delays among thousands of empty steps
		p.Base, p.Extra, p.Every = 0, 400*time.Millisecond, p.Steps/3
	}
	switch p.Pattern {
	case "sweep":
		p.Base /= time.Duration(p.Ranks) // each step has one of these for each rank
	case "serial":
		p.Culprits[0] = 0
	case "decoy":
		p.Culprits[0] = lots.IntN(p.Ranks - 1)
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
	s, jobs := mpitest.New(t, mpitest.OpenMPI()), generatedJobs(t)
	s.Build("common/planted.c")
	var wrong, off int
	var errors []float64
	for n := range jobs {
		p, overflows := generate(n, false)
		r := s.Plant(p)
		if r.Waiting.Estimated != overflows {
			t.Errorf("job %d, %+v: estimated is %v", n, p, r.Waiting.Estimated)
		}
		if len(r.Culprits) == 0 || r.Culprits[0].Rank != p.Culprits[0] {
			wrong++
			t.Logf("job %d, %+v: WRONG %+v", n, p, r.Culprits)
			continue
		}
		if p.Pattern == "decoy" && *r.Ranks[p.Ranks-1].Place != 1 {
			t.Errorf("job %d, %+v: the decoy is in place %d", n, p, *r.Ranks[p.Ranks-1].Place)
		}
		miss := r.Culprits[0].WaitingCausedSeconds/s.WaitingCaused(p) - 1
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
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	for n := range min(generatedJobs(t), max(generatedJobs(t)/2, len(families)-1)) {
		p, _ := generate(n, true)
		if p.Pattern == "decoy" { // it is not balanced
			continue
		}
		r := s.Plant(p)
		if len(r.Culprits) > 0 {
			t.Errorf("job %d, %+v: %+v", n, p, r.Culprits)
		}
		t.Logf("job %d, %+v: %.1f%% of the time is put down to some rank; %d findings", n, p,
			100*r.Waiting.CausedSeconds / *r.Job.WallSeconds / float64(p.Ranks), len(r.Findings))
	}
}
