package timing

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// plant runs a plan in a sandbox that has built planted.c. The ranks of a scaled plan need little CPU time, so they keep to one CPU:
// a rank that yields beside a busy neighbour would lose a whole time slice.
func plant(s *mpitest.Sandbox, p mpitest.Plan) *report.Report {
	s.Helper()
	cpus := "0"
	if p.Mode == "busy" || p.Mode == "sleep" {
		cpus = "0,1"
	}
	s.Must("rm", "-rf", "result")
	s.Must(slices.Concat([]string{"taskset", "-c", cpus}, s.Profiling(p.Ranks, p.Command()...))...)
	return s.Completed(p.Ranks, "result")
}

var families = [][]string{
	{"barrier", "allreduce", "iallreduce"}, {"reduce", "bcast", "gather_scatter", "serial"}, {"halo", "sendrecv"},
	{"pipeline", "synchronous_pipeline", "sweep"}, {"master", "wildcard_master"}, {"nested"}, {"decoy"},
}

// generate returns the nth plan. Families take turns. Under Accuracy every fourth plan overflows the event budget,
// half of them with rare delays; otherwise there are a few long steps, scaled to the host.
// The ranks sleep, so that 16 of them run on 2 cores as they would on 16.
func generate(n int, balanced bool) (p mpitest.Plan, overflows bool) {
	random := rand.New(rand.NewPCG(20260102, uint64(n)))
	family := families[n%len(families)]
	p = mpitest.Plan{Pattern: family[random.IntN(len(family))], Ranks: 4 + random.IntN(13), Steps: 10 + random.IntN(50), Mode: "sleep"}
	length := 900 * time.Millisecond
	overflows = mpitest.Accuracy && n%4 == 3
	if !mpitest.Accuracy {
		p.Steps = 6
		p.Mode = "scaled"
	} else if overflows {
		p.Steps = 4200 + random.IntN(800)
		length = 8 * time.Second
		if p.Pattern == "sweep" {
			p.Steps /= 3 // it has three events in each
		}
	}
	rare := overflows && n%8 == 7
	slowdown := 2 + 6*random.Float64()
	if balanced {
		p.Base = length / time.Duration(p.Steps)
		if p.Pattern == "sweep" {
			p.Base /= time.Duration(p.Ranks)
		}
		return p, overflows
	}
	p.Base = time.Duration(float64(length) / float64(p.Steps) / slowdown)
	p.Extra = time.Duration(float64(p.Base) * (slowdown - 1))
	p.Culprits = []int{random.IntN(p.Ranks)}
	if rare && p.Pattern != "decoy" && p.Pattern != "sweep" { // three long delays among thousands of empty steps
		p.Base, p.Extra, p.Every = 0, 400*time.Millisecond, p.Steps/3
	}
	switch p.Pattern {
	case "sweep":
		p.Base /= time.Duration(p.Ranks) // each step has one of these for each rank
	case "serial":
		p.Culprits[0] = 0
	case "decoy":
		p.Culprits[0] = random.IntN(p.Ranks - 1)
	}
	return p, overflows
}

// generatedJobs is how many jobs have a culprit.
func generatedJobs() int {
	if mpitest.Accuracy {
		return 100
	}
	return len(families) + 1
}

func TestGeneratedJobsNameTheirCulprit(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	jobs := generatedJobs()
	s.Build("common/planted.c")
	var wrong, off int
	var misses []float64
	for n := range jobs {
		p, overflows := generate(n, false)
		r := plant(s, p)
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
		misses = append(misses, math.Abs(miss))
		if math.Abs(miss) > 0.15 {
			off++
		}
		t.Logf("job %d, %+v: %+.1f%%, %d named, %s", n, p, 100*miss, len(r.Culprits), r.Culprits[0].Cause)
	}
	slices.Sort(misses)
	if len(misses) > 0 {
		t.Logf("%d of %d right; the waiting is off by %.1f%% in the median and %.1f%% at most",
			jobs-wrong, jobs, 100*misses[len(misses)/2], 100*misses[len(misses)-1])
	}
	if wrong > jobs/50 || off > 0 {
		t.Errorf("of %d jobs, %d name the wrong rank and %d miss its waiting by over 15%%", jobs, wrong, off)
	}
}

func TestGeneratedBalancedJobsHaveNoCulprit(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	for n := range max(generatedJobs()/2, len(families)-1) {
		p, _ := generate(n, true)
		if p.Pattern == "decoy" { // it is not balanced
			continue
		}
		r := plant(s, p)
		if len(r.Culprits) > 0 {
			t.Errorf("job %d, %+v: %+v", n, p, r.Culprits)
		}
		t.Logf("job %d, %+v: %.1f%% of the time is put down to some rank; %d findings", n, p,
			100*r.Waiting.CausedSeconds / *r.Job.WallSeconds / float64(p.Ranks), len(r.Findings))
	}
}
