package timing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// A tool such as libfaketime replaces libc's clock.
func TestProgramWithAFalseClock(t *testing.T) {
	s := mpitest.New(t, mpitest.MPICH())
	s.Env = append(s.Env, "LD_PRELOAD="+s.Path(s.Compile([]string{"gcc"}, "clock.so", "timing/false_clock.c", "-shared", "-fPIC")))
	began := time.Now()
	s.Must("gprof-mpi", "run", "-o", "result", s.Build("common/polling.c"))
	// It polls for 1.5 s of CPU time.
	if wall := *s.Report("result").Job.WallSeconds; wall < 1.4 || wall > time.Since(began).Seconds() {
		t.Errorf("the job took %.2f s", wall)
	}
}

// Reading a thread's CPU clock can take its core away, which would happen in every third call here.
func TestShortCallsKeepTheirCore(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		out := s.Must(s.Profiling(1, s.Build("timing/short_calls.c", "-D_GNU_SOURCE"))...).Out.String()
		if lost, err := strconv.Atoi(strings.TrimSpace(out)); err != nil || lost > 10 {
			s.Errorf("of 200 calls, the rank lost its core in %s", out)
		}
	})
}

func TestTimesAgreeWithTheProgramsOwn(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		summary := s.Must(s.Profiling(2, s.Build("common/imbalance.c"))...).Err.String()
		r := s.Report("result")
		var wall, barrier [2]float64
		for i, rank := range r.Ranks {
			if _, err := fmt.Sscan(s.Read(fmt.Sprint("times.", i)), &wall[i], &barrier[i]); err != nil {
				s.Fatal(err)
			}
			s.WantNear("wall time", *rank.WallSeconds, wall[i], 0.05)
			s.WantNear("MPI time", *rank.MPISeconds, barrier[i], 0.02)
		}
		f := s.Function(r.MPI.Functions, "MPI_Barrier")
		s.WantNear("the shortest barrier", *f.MinSeconds, barrier[1], 0.02)
		s.WantNear("the longest barrier", *f.MaxSeconds, barrier[0], 0.02)
		u0, u1 := wall[0]-barrier[0], wall[1]-barrier[1]
		s.WantNear("load balance", r.Efficiency.LoadBalance, (u0+u1)/2/u1, 0.05)
		s.WantText(summary, "of that in MPI_Barrier. Rank 1 is late because it is off the CPU", "Parallel efficiency")
	})
}

// How close the sums come is in `make bench`. This allows for a host that takes the core away.
func TestUntimedPolls(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	probe := s.Compile(s.MPI.CC, "libprobe.so", "timing/slow_probe.c", "-shared", "-fPIC")
	app := s.Build("timing/poll_loops.c", probe)
	truth := s.Must(s.Profiling(1, app, "400000")...).Out.String()
	r := s.Report("result")
	sites := map[string]report.Totals{}
	for _, site := range r.MPI.CallSites {
		sites[*site.Caller] = site.Totals
	}
	for line := range strings.Lines(truth) {
		var loop string
		var calls uint64
		var seconds float64
		if _, err := fmt.Sscan(line, &loop, &calls, &seconds); err != nil || sites[loop].Calls != calls {
			s.Fatalf("%d calls, want %s (%v)", sites[loop].Calls, line, err)
		}
		// The stand-in cannot count its own first and last instructions.
		if got := sites[loop].Seconds; got < 0.9*seconds || got > 1.1*seconds+float64(calls)*150e-9 {
			s.Errorf("%s: %.4f s in polls, want %.4f", loop, got, seconds)
		}
	}
	if s.Function(r.MPI.Functions, "MPI_Iprobe").UntimedCalls == 0 {
		s.Error("every poll was timed")
	}
	if medium := sites["some_medium"]; medium.UntimedCalls > medium.Calls/4 {
		s.Errorf("%d polls went untimed where one in 1,000 is long", medium.UntimedCalls)
	}
	if longest := *sites["one_long"].MaxSeconds; longest < 0.039 {
		s.Errorf("the longest poll took %.4f s, want 0.04", longest)
	}
	if longest := *sites["one_long_gap"].MaxSeconds; longest > 0.3 {
		s.Errorf("a gap of 0.4 s shows as a poll of %.4f s", longest)
	}
	s.WantNear("the rank's MPI time", *r.Ranks[0].MPISeconds, r.Ranks[0].Threads[0].MPISeconds, 1e-4)
	s.WantText(s.Must("gprof-mpi", "report", "result").Out.String(), "~ Estimated: not every call was timed")

	s.Must(slices.Concat([]string{"env", "GPROF_MPI_TIME_POLLS=all", "gprof-mpi", "run", "-o", "all", "--"}, s.MPI.Launch("1", app, "20000"))...)
	if n := s.Function(s.Report("all").MPI.Functions, "MPI_Iprobe").UntimedCalls; n != 0 {
		s.Errorf("%d polls went untimed although all were asked for", n)
	}
	s.WantText(s.Try("env", "GPROF_MPI_TIME_POLLS=ALL", "gprof-mpi", "run", "true").Err.String(), `is "ALL"; choose one of some, all`)
}
