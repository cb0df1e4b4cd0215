package exact

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// buildWithMPI builds a file of testdata as a library that links an MPI.
func buildWithMPI(s *mpitest.Sandbox, m mpitest.MPI, name, source string, flags ...string) string {
	s.Helper()
	return s.Compile(m.CC, name, source, slices.Concat([]string{"-shared", "-fPIC"}, flags, m.Libs)...)
}

func TestCallsThroughTheLibrarysHandle(t *testing.T) {
	mpitest.EachMPIAlone(t, func(s *mpitest.Sandbox) {
		app := s.Compile(s.MPI.CC, "app", "exact/by_handle.c", "-Wl,--as-needed")
		if strings.Contains(s.Must("ldd", app).Out.String(), "libmpi") {
			s.Fatal("the program links MPI")
		}
		for _, how := range []string{"global", "deep"} {
			r := s.Profile(2, app, s.MPI.Library, how)
			s.WantFunctions(how, r.MPI.Functions, "MPI_Barrier 10 0 0", "MPI_Comm_rank 2 0 0")
			s.WantCulprits(r, 1)
		}
	})
}

// A program built with -pg has its own function of the name by which we learn of new libraries.
func TestPluginThatInitialisesAsItIsLoaded(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		plugin := buildWithMPI(s, s.MPI, "plugin.so", "exact/early_plugin.c")
		for _, flag := range []string{"-DBINDING=RTLD_DEEPBIND", "-pg"} {
			r := s.Profile(1, s.BuildPlain("app", "exact/loader.c", flag), plugin)
			s.WantTallies(r)
			s.WantSelf(r, map[string]float64{"work_in_plugin": 0.2})
		}
	})
}

func TestTwoMPILibrariesInOneProcess(t *testing.T) {
	home := mpitest.Parallel(t, mpitest.OpenMPI())
	open := home.Path(buildWithMPI(home, mpitest.OpenMPI(), "open.so", "exact/two_mpis.c", "-DPLUGIN"))
	mpich := home.Path(buildWithMPI(home, mpitest.MPICH(), "mpich.so", "exact/two_mpis.c", "-DPLUGIN"))
	app := home.Path(home.BuildPlain("app", "exact/two_mpis.c"))
	var stubs []string
	for _, name := range []string{"stub1.so", "stub2.so"} {
		stubs = append(stubs, home.Path(home.BuildLibrary(name, "exact/two_mpis.c", "-DSTUB")))
	}
	for name, c := range map[string]struct {
		args     []string
		barriers int
		unseen   bool
	}{
		"the first is used":  {[]string{mpich, "3", open, "0"}, 3, false},
		"the second is used": {[]string{open, "0", mpich, "5"}, 5, false},
		"stubs come first":   {[]string{stubs[0], "1", stubs[1], "1", mpich, "4"}, 4, false},
		"both are used":      {[]string{mpich, "3", open, "5"}, 3, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.OpenMPI())
			s.Env = append(s.Env, mpitest.MPICH().Env...)
			s.Env = append(s.Env, "OMPI_MCA_ess_singleton_isolated=1")
			alone := s.Must(append([]string{app}, c.args...)...)
			s.Must(append([]string{"gprof-mpi", "run", "-o", "result", app}, c.args...)...).WantOutput(alone.Out.String())
			r := s.Report("result")
			s.WantFunctions("the job", r.MPI.Functions, fmt.Sprintf("MPI_Barrier %d 0 0", c.barriers))
			if unseen := slices.ContainsFunc(r.Notes, func(n report.Note) bool { return n.Kind == "unseen-calls" }); unseen != c.unseen {
				t.Errorf("notes %v", r.Notes)
			}
		})
	}
}

func TestCodeReplacedAtOneAddressKeepsItsCalls(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		buildWithMPI(s, s.MPI, "first.so", "exact/replaced.c", "-DCALLER=in_first")
		buildWithMPI(s, s.MPI, "second.so", "exact/replaced.c", "-DCALLER=in_other")
		s.WantText(s.Must(s.Profiling(1, s.Build("exact/replaced.c"))...).Out.String(), "one address")
		calls := map[string]uint64{}
		for _, site := range s.Report("result").MPI.CallSites {
			calls[*site.Caller] += site.Calls
		}
		if len(calls) != 2 || calls["in_first"] != 1500*3 || calls["in_other"] != 1500*5 {
			s.Errorf("calls by caller: %v", calls)
		}
	})
}

func TestFreedCommunicatorsUseUpNothing(t *testing.T) {
	mpitest.EachMPIAlone(t, func(s *mpitest.Sandbox) {
		for which, count := range map[string]uint64{"last": 100_000, "some": 20_000} {
			r := s.Profile(2, s.Build("exact/many_communicators.c"), fmt.Sprint(count), which)
			s.WantTallies(r)
			s.WantNotes(r)
			// Rank 1 is late by 0.5 s of CPU time.
			least := 0.8 * min(0.5, s.Measured(0, "waited"))
			s.WantBetween(which+": the waiting", *s.Function(r.Ranks[0].Functions, "MPI_Allreduce").WaitingSeconds, least, 1.2*s.Measured(0, "in_reductions"))
			s.WantBetween(which+": the waiting caused", r.Ranks[1].Waiting.CausedSeconds, least, math.Inf(1))
			wantCommunicatorsToAddUp(s, r, 2*(count+10))
		}
	})
}

func wantCommunicatorsToAddUp(s *mpitest.Sandbox, r *report.Report, reductions uint64) {
	s.Helper()
	var sum uint64
	named := map[string][]report.Function{}
	for _, c := range r.MPI.Communicators {
		named[c.Name] = c.Functions
		if slices.Contains(c.Members, nil) {
			s.Errorf("%s lacks a member", c.Name)
		}
		for _, f := range c.Functions {
			if f.Name == "MPI_Allreduce" {
				sum += f.Calls
			}
		}
	}
	if sum != reductions || len(named) > 400 {
		s.Errorf("%d communicators have %d reductions, want %d", len(named), sum, reductions)
	}
	s.WantFunctions("the first", named["first"], "MPI_Irecv 2 0 8", "MPI_Send 2 8 0", "MPI_Comm_set_name 2 0 0", "MPI_Comm_free 2 0 0")
	s.WantFunctions("the last", named["last"], "MPI_Allreduce 20 80 80", "MPI_Comm_set_name 2 0 0", "MPI_Comm_free 2 0 0")
}
