package exact

import (
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// buildWithStaticMPICH builds unseen.c as a dynamic executable that has MPICH in it.
func buildWithStaticMPICH(s *mpitest.Sandbox, flags ...string) string {
	s.Helper()
	wrapped := strings.Fields(s.Must("mpicc.mpich", "-show").Out.String())
	include := slices.DeleteFunc(wrapped, func(word string) bool { return !strings.HasPrefix(word, "-I") })
	libraries := []string{"-l:libmpich.a", "-lhwloc", "-lucp", "-lucs", "-lm"}
	return s.BuildPlain("static", "common/unseen.c", slices.Concat(flags, include, libraries)...)
}

// wantUnseen requires every output to tell of unseen calls on rank 0, and none to judge MPI or balance.
func wantUnseen(s *mpitest.Sandbox, r *report.Report, cause report.UnseenCause) {
	s.Helper()
	if r.Unseen == nil || r.Unseen.Cause != cause || r.Unseen.Ranks[0] != 0 || !strings.HasPrefix(r.Conclusion, r.Unseen.Message) {
		s.Fatalf("want the cause %s first; got %+v, and %q", cause, r.Unseen, r.Conclusion)
	}
	if r.Job.MPIPercent != nil || r.Efficiency != nil || r.Spread != nil || r.Waiting != nil || r.Culprits != nil || r.Ranks[0].MPISeconds != nil {
		s.Errorf("figures are given as if measured: %+v", r)
	}
	for _, command := range [][]string{
		{"report", "result"}, {"status", "result"}, {"diff", "result", "result"},
		{"report", "result", "-f", "ipm"}, {"report", "result", "-f", "ipm-xml"}, {"answer", "result", "--id", "1"},
	} {
		job := s.Try(append([]string{"gprof-mpi"}, command...)...)
		text := strings.Join(strings.Fields(job.Out.String()+job.Err.String()), " ")
		s.WantText(text, "MPI calls were not seen on rank")
		for _, claim := range []string{"MPI takes", "load is", "Parallel efficiency", "never called", "made no MPI call", "%comm : 0"} {
			if strings.Contains(text, claim) {
				s.Errorf("%v says %q:\n%s", command, claim, job)
			}
		}
	}
	s.WantText(s.Output("report", "result", "-f", "csv"), "[calls not seen]")
}

// wantOnlyOwnHotspots requires the time in unseen calls to be in no hotspot.
func wantOnlyOwnHotspots(s *mpitest.Sandbox, r *report.Report) {
	s.Helper()
	if r.Hotspots[0].Function != "work" {
		s.Errorf("the first hotspot is %+v", r.Hotspots[0])
	}
	for _, h := range r.Hotspots[1:] {
		if h.Kernel != nil {
			s.Errorf("%s has a verdict", h.Function)
		}
	}
}

func TestUnseenStaticMPI(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(2, buildWithStaticMPICH(s))
	wantUnseen(s, r, report.LinkedIn)
	wantOnlyOwnHotspots(s, r)
	s.WantText(r.Conclusion, "ranks 0-1", "MPI_Barrier", "link against the shared MPI library")
}

func TestUnseenStrippedStaticMPI(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(2, buildWithStaticMPICH(s, "-s"))
	wantUnseen(s, r, report.LinkedIn)
	if strings.Contains(r.Conclusion, "hottest") || !r.Hotspots[0].MaybeMPI {
		t.Errorf("%q, with %+v", r.Conclusion, r.Hotspots[0])
	}
	for _, h := range r.Hotspots {
		if h.Kernel != nil {
			t.Errorf("%s, which may be MPI's, has a verdict", h.Function)
		}
	}
}

func TestUnseenOnOneOfTwoPrograms(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Must(s.Profiling(1, buildWithStaticMPICH(s), ":", "-n", "1", s.Build("common/unseen.c"))...)
	r := s.Completed(2, "result")
	wantUnseen(s, r, report.LinkedIn)
	s.WantText(r.Conclusion, "not seen on rank 0:")
}

func TestUnseenHiddenInALibrary(t *testing.T) {
	for name, flags := range map[string][]string{"with symbols": nil, "stripped": {"-s"}} {
		t.Run(name, func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.MPICH())
			s.BuildLibrary("libsolver.so", "exact/unseen_hidden.c", flags...)
			r := s.Profile(1, s.BuildPlain("app", "exact/unseen_hidden.c", "-DPROGRAM", s.Path("libsolver.so")))
			wantUnseen(s, r, report.LinkedIn)
			s.WantText(r.Conclusion, "libsolver.so")
			for _, h := range r.Hotspots {
				if (h.Function == "work") != (h.Kernel != nil) {
					t.Errorf("only the program's own work must have a verdict: %+v", h)
				}
			}
		})
	}
}

func TestUnseenUnderDlmopen(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(2, s.BuildPlain("app", "exact/unseen_dlmopen.c", "-ldl"))
	wantUnseen(s, r, report.Bypassed)
	wantOnlyOwnHotspots(s, r)
}

func TestUnseenCallsByAddress(t *testing.T) {
	mpitest.EachMPIAlone(t, func(s *mpitest.Sandbox) {
		r := s.Profile(2, s.Build("common/unseen.c"), s.OffsetOfBarrier())
		wantUnseen(s, r, report.Bypassed)
		wantOnlyOwnHotspots(s, r)
		if calls := s.Function(r.MPI.Functions, "MPI_Comm_rank").Calls; calls != 2 || !r.MPI.Incomplete {
			s.Errorf("the calls that were seen must stay, marked as incomplete: %+v", r.MPI)
		}
		if s.Report("result", "--rank", "1", "--region", "steps").Unseen == nil {
			s.Error("a narrowed report does not tell of the unseen calls")
		}
	})
}

func wantAllSeen(s *mpitest.Sandbox, r *report.Report) {
	s.Helper()
	if r.Unseen != nil {
		s.Errorf("a false alarm: %+v", r.Unseen)
	}
}

func TestUnseenIsNoFalseAlarm(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		// The second PMPI tool comes after ours, and MPICH gets a thread that spins in the library.
		tool := s.Compile(s.MPI.CC, "tool.so", "exact/other_tool.c", append([]string{"-shared", "-fPIC"}, s.MPI.Libs...)...)
		s.Build("exact/all_seen.c")
		s.Env = append(s.Env, "GPROF_MPI_SAMPLE_RATE=1000")
		for name, command := range map[string][]string{
			"plain":  {"./app"},
			"tool":   {"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:" + tool + " exec ./app"},
			"thread": {"env", "MPIR_CVAR_ASYNC_PROGRESS=1", "./app"},
		} {
			s.Must(slices.Concat([]string{"gprof-mpi", "run", "-o", name, "--"}, s.MPI.Launch("1", command...))...)
			wantAllSeen(s, s.Report(name))
		}
	})
}

func TestUnseenIsNoFalseAlarmInFortran(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		wantAllSeen(s, s.Profile(1, s.Build("exact/all_seen.F90")))
	})
}

func TestUnseenIsNoFalseAlarmInPython(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.Write("app.py", s.Read(mpitest.Repository("testdata/exact/all_seen.py")))
	wantAllSeen(s, s.Profile(1, "/usr/bin/python3", "app.py"))
}

func TestUnseenIsNoFalseAlarmWithSerialStubs(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(1, s.BuildPlain("app", "exact/all_seen_stubs.c"))
	wantAllSeen(s, r)
	// A launcher started it, so it might hold an MPI that we cannot recognise.
	s.WantText(r.Conclusion, "No call of MPI_Init was seen")
}
