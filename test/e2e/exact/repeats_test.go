package exact

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestRepeatedCallsStayExact(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		r := s.Profile(2, s.Build("exact/repeats.c", "-O0"))
		s.WantNotes(r)
		s.WantTallies(r)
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
			if got := s.Function(s.Report("result", "--region", region).MPI.Functions, "MPI_Barrier").Calls; got != want {
				s.Errorf("%d barriers in the region %s, want %d", got, region, want)
			}
		}
	})
}

func TestRepeatedCallsFromFortran(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		s.MPI.Require(s.T, mpitest.FortranModules)
		r := s.Profile(2, s.Build("exact/repeats.F90", "-O0", "-fallow-argument-mismatch", "-w"))
		s.WantFunctions("the job", r.MPI.Functions, "MPI_Comm_rank 2 0 0", "MPI_Irecv 40000 0 320000", "MPI_Send 40000 320000 0",
			"MPI_Wait 40000 0 0", "MPI_Allreduce 40000 320000 320000", "MPI_Iprobe 40000 0 0")
		if sites := r.MPI.CallSites; len(sites) != 6 || slices.ContainsFunc(sites, func(c report.CallSite) bool { return c.Module != s.Path("app") }) {
			s.Errorf("want 6 sites in the program, not %+v", sites)
		}
	})
}
