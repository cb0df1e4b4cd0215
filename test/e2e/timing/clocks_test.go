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
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Env = append(s.Env, "LD_PRELOAD="+s.Path(s.BuildLibrary("clock.so", "timing/false_clock.c")))
	began := time.Now()
	s.Must("gprof-mpi", "run", "-o", "result", s.Build("common/polling.c"))
	// It polls for 1.5 s of CPU time.
	if wall := *s.Report("result").Job.WallSeconds; wall < 1.4 || wall > time.Since(began).Seconds() {
		t.Errorf("the job took %.2f s", wall)
	}
}

// Reading a thread's CPU clock can take its core away, which would happen in every third call here.
func TestShortCallsKeepTheirCore(t *testing.T) {
	mpitest.EachMPIAlone(t, func(s *mpitest.Sandbox) {
		out := s.Must(s.Profiling(1, s.Build("timing/short_calls.c"))...).Out.String()
		if lost, err := strconv.Atoi(strings.TrimSpace(out)); err != nil || lost > 10 {
			s.Errorf("of 200 calls, the rank lost its core in %s", out)
		}
	})
}

// Our clock starts and stops within MPI_Init and MPI_Finalize, and within the program's readings around the barrier.
func TestTimesAgreeWithTheProgramsOwn(t *testing.T) {
	mpitest.EachMPIAlone(t, func(s *mpitest.Sandbox) {
		summary := s.Must(s.Profiling(2, s.Build("common/imbalance.c"))...).Err.String()
		r := s.Report("result")
		const rates = 0.001 // for the clocks' different rates
		var useful, ownUseful [2]float64
		var roomForInit float64
		for i, rank := range r.Ranks {
			run, barrier := s.Measured(i, "run"), s.Measured(i, "barrier")
			s.WantBetween("wall time", *rank.WallSeconds, run-rates, s.Measured(i, "process")+rates)
			roomForInit = max(roomForInit, s.Measured(i, "process")-*rank.WallSeconds)
			s.WantBetween("time outside MPI", *rank.ComputeSeconds, run-barrier-rates, *rank.WallSeconds-0.6*float64(1-i))
			useful[i] = *rank.WallSeconds - *rank.MPISeconds
			ownUseful[i] = run - barrier
			if mpitest.Accuracy {
				s.WantNear("wall time", *rank.WallSeconds, run, 0.05)
				s.WantNear("MPI time", *rank.MPISeconds, barrier, 0.02)
			}
		}
		s.WantBetween("the time in MPI_Init", *r.Job.InitSeconds, 0, roomForInit+rates)
		f := s.Function(r.MPI.Functions, "MPI_Barrier")
		s.WantBetween("the shortest barrier", *f.MinSeconds, 0, s.Measured(1, "barrier")+rates)
		s.WantBetween("the longest barrier", *f.MaxSeconds, 0.6, s.Measured(0, "barrier")+rates)
		s.WantNear("load balance", r.Efficiency.LoadBalance, (useful[0]+useful[1])/2/useful[1], 0.001)
		if mpitest.Accuracy {
			s.WantNear("the shortest barrier", *f.MinSeconds, s.Measured(1, "barrier"), 0.02)
			s.WantNear("the longest barrier", *f.MaxSeconds, s.Measured(0, "barrier"), 0.02)
			s.WantNear("load balance", r.Efficiency.LoadBalance, (ownUseful[0]+ownUseful[1])/2/ownUseful[1], 0.05)
		}
		s.WantText(summary, "Rank 1 spends", "in main", "mostly asleep or blocked", "of that in MPI_Barrier.", "Parallel efficiency")
	})
}

// How close the sums come is in `make bench`.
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
		// The stand-in cannot count its own first and last instructions, and the time for which a loop has lost
		// its core may fall on either side of a poll that is not timed.
		lost := s.Measured(0, loop)
		s.WantBetween("the polls of "+loop, sites[loop].Seconds, 0.9*seconds-lost, 1.1*seconds+float64(calls)*150e-9+lost)
	}
	if s.Function(r.MPI.Functions, "MPI_Iprobe").UntimedCalls == 0 {
		s.Error("every poll was timed")
	}
	if medium := sites["some_medium"]; medium.UntimedCalls > medium.Calls/4 {
		s.Errorf("%d polls went untimed where one in 1,000 is long", medium.UntimedCalls)
	}
	// A poll that is not timed is measured by the kernel's tick, of up to 10 ms.
	if longest := *sites["one_long"].MaxSeconds; longest < 0.03 || mpitest.Accuracy && longest < 0.039 {
		s.Errorf("the longest poll took %.4f s, want 0.04", longest)
	}
	if longest := *sites["one_long_gap"].MaxSeconds; longest > 0.3+s.Measured(0, "one_long_gap") {
		s.Errorf("a gap of 0.4 s shows as a poll of %.4f s", longest)
	}
	s.WantNear("the rank's MPI time", *r.Ranks[0].MPISeconds, r.Ranks[0].Threads[0].MPISeconds, 1e-4)
	s.WantText(s.Output("report", "result"), "~ Estimated: not every call was timed")

	s.Must(slices.Concat([]string{"env", "GPROF_MPI_TIME_POLLS=all", "gprof-mpi", "run", "-o", "all", "--"}, s.MPI.Launch("1", app, "20000"))...)
	if n := s.Function(s.Report("all").MPI.Functions, "MPI_Iprobe").UntimedCalls; n != 0 {
		s.Errorf("%d polls went untimed although all were asked for", n)
	}
	s.WantText(s.Try("env", "GPROF_MPI_TIME_POLLS=ALL", "gprof-mpi", "run", "true").Err.String(), `is "ALL"; choose one of some, all`)
}
