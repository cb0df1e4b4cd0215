package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestRepeatedCallsStayExact(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(2, s.Build("repeats.c", "-O0"))
		s.wantNotes(r)
		s.wantTallies(r)
		var traffic []report.Traffic
		for from := range 2 {
			to := [2]report.Traffic{{From: from, To: 0}, {From: from, To: 1}}
			if _, err := fmt.Sscan(s.Read(fmt.Sprint("traffic.", from)), &to[0].Messages, &to[0].Bytes, &to[1].Messages, &to[1].Bytes); err != nil {
				s.Fatal(err)
			}
			traffic = append(traffic, to[:]...)
		}
		if len(r.MPI.Traffic) != 4 || slices.ContainsFunc(traffic, func(t report.Traffic) bool { return !slices.Contains(r.MPI.Traffic, t) }) {
			s.Errorf("traffic %v, want %v", r.MPI.Traffic, traffic)
		}
		for region, want := range map[string]uint64{"once": 2 * 1000, "twice": 2 * 2000} {
			if got := s.function(s.report("result", "--region", region).MPI.Functions, "MPI_Barrier").Calls; got != want {
				s.Errorf("%d barriers in the region %s, want %d", got, region, want)
			}
		}
	})
}

func TestRepeatedCallsFromFortran(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		s.MPI.Require(s.T, mpitest.FortranModules)
		r := s.profile(2, s.Build("repeats.F90", "-O0", "-fallow-argument-mismatch", "-w"))
		s.wantFunctions("the job", r.MPI.Functions, "MPI_Comm_rank 2 0 0", "MPI_Irecv 40000 0 320000", "MPI_Send 40000 320000 0",
			"MPI_Wait 40000 0 0", "MPI_Allreduce 40000 320000 320000", "MPI_Iprobe 40000 0 0")
		if sites := r.MPI.CallSites; len(sites) != 6 || slices.ContainsFunc(sites, func(c report.CallSite) bool { return c.Module != s.Path("app") }) {
			s.Errorf("want 6 sites in the program, not %+v", sites)
		}
	})
}

// How close the sums come is in `make bench`. This allows for a host that takes the core away.
func TestUntimedPolls(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	probe := s.Compile(s.MPI.CC, "libprobe.so", "slow_probe.c", "-shared", "-fPIC")
	app := s.Build("poll_loops.c", probe)
	truth := s.Must(s.run(1, app, "400000")...).Out.String()
	r := s.report("result")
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
	if s.function(r.MPI.Functions, "MPI_Iprobe").UntimedCalls == 0 {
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
	s.wantNear("the rank's MPI time", *r.Ranks[0].MPISeconds, r.Ranks[0].Threads[0].MPISeconds, 1e-4)
	s.wantText(s.Must("gprof-mpi", "report", "result").Out.String(), "~ Estimated: not every call was timed")

	s.Must(slices.Concat([]string{"env", "GPROF_MPI_TIME_POLLS=all", "gprof-mpi", "run", "-o", "all", "--"}, s.MPI.Launch("1", app, "20000"))...)
	if n := s.function(s.report("all").MPI.Functions, "MPI_Iprobe").UntimedCalls; n != 0 {
		s.Errorf("%d polls went untimed although all were asked for", n)
	}
	s.wantText(s.Try("env", "GPROF_MPI_TIME_POLLS=ALL", "gprof-mpi", "run", "true").Err.String(), `is "ALL"; choose one of some, all`)
}
