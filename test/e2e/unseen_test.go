package e2e

import (
	"debug/elf"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// buildWithStaticMPICH builds unseen.c as a dynamic executable that has MPICH in it.
func (s sandbox) buildWithStaticMPICH(flags ...string) string {
	s.Helper()
	wrapped := strings.Fields(s.Must("mpicc.mpich", "-show").Out.String())
	include := slices.DeleteFunc(wrapped, func(word string) bool { return !strings.HasPrefix(word, "-I") })
	libraries := []string{"-l:libmpich.a", "-lhwloc", "-lucp", "-lucs", "-lm"}
	return s.Compile([]string{"gcc"}, "static", "unseen.c", slices.Concat(flags, include, libraries)...)
}

// offsetOfBarrier is the argument by which unseen.c gets round the profiler.
func (s sandbox) offsetOfBarrier() string {
	s.Helper()
	library, err := elf.Open(s.MPI.Library)
	if err != nil {
		s.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Barrier" })
	if i < 0 {
		s.Fatalf("%s has no PMPI_Barrier (%v)", s.MPI.Library, err)
	}
	return fmt.Sprint(symbols[i].Value)
}

// wantUnseen requires every output to tell of unseen calls on rank 0, and none to judge MPI or balance.
func (s sandbox) wantUnseen(r *analyze.Report, cause report.UnseenCause) {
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
		s.wantText(text, "MPI calls were not seen on rank")
		for _, claim := range []string{"MPI takes", "load is", "Parallel efficiency", "never called", "made no MPI call", "%comm : 0"} {
			if strings.Contains(text, claim) {
				s.Errorf("%v says %q:\n%s", command, claim, job)
			}
		}
	}
	s.wantText(s.Must("gprof-mpi", "report", "result", "-f", "csv").Out.String(), "[calls not seen]")
}

// wantOnlyOwnHotspots requires the time in unseen calls to be in no hotspot.
func (s sandbox) wantOnlyOwnHotspots(r *analyze.Report) {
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
	s := newSandbox(t, mpitest.MPICH())
	r := s.profile(2, s.buildWithStaticMPICH())
	s.wantUnseen(r, report.LinkedIn)
	s.wantOnlyOwnHotspots(r)
	s.wantText(r.Conclusion, "ranks 0-1", "MPI_Barrier", "link against the shared MPI library")
}

func TestUnseenStrippedStaticMPI(t *testing.T) {
	s := newSandbox(t, mpitest.MPICH())
	r := s.profile(2, s.buildWithStaticMPICH("-s"))
	s.wantUnseen(r, report.LinkedIn)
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
	s := newSandbox(t, mpitest.MPICH())
	s.Must(s.run(1, s.buildWithStaticMPICH(), ":", "-n", "1", s.Build("unseen.c"))...)
	r := s.report("result")
	s.wantJob(r, report.Completed, 2)
	s.wantUnseen(r, report.LinkedIn)
	s.wantText(r.Conclusion, "not seen on rank 0:")
}

func TestUnseenHiddenInALibrary(t *testing.T) {
	for name, flags := range map[string][]string{"with symbols": nil, "stripped": {"-s"}} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t, mpitest.MPICH())
			s.Compile([]string{"gcc"}, "libsolver.so", "unseen_hidden.c", append(flags, "-shared", "-fPIC")...)
			r := s.profile(1, s.Compile([]string{"gcc"}, "app", "unseen_hidden.c", "-DPROGRAM", s.Path("libsolver.so")))
			s.wantUnseen(r, report.LinkedIn)
			s.wantText(r.Conclusion, "libsolver.so")
			for _, h := range r.Hotspots {
				if (h.Function == "work") != (h.Kernel != nil) {
					t.Errorf("only the program's own work must have a verdict: %+v", h)
				}
			}
		})
	}
}

func TestUnseenUnderDlmopen(t *testing.T) {
	s := newSandbox(t, mpitest.MPICH())
	r := s.profile(2, s.Compile([]string{"gcc"}, "app", "unseen_dlmopen.c", "-ldl"))
	s.wantUnseen(r, report.Bypassed)
	s.wantOnlyOwnHotspots(r)
}

func TestUnseenCallsByAddress(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(2, s.Build("unseen.c"), s.offsetOfBarrier())
		s.wantUnseen(r, report.Bypassed)
		s.wantOnlyOwnHotspots(r)
		if calls := s.function(r.MPI.Functions, "MPI_Comm_rank").Calls; calls != 2 || !r.MPI.Incomplete {
			s.Errorf("the calls that were seen must stay, marked as incomplete: %+v", r.MPI)
		}
		if s.report("result", "--rank", "1", "--region", "steps").Unseen == nil {
			s.Error("a narrowed report does not tell of the unseen calls")
		}
	})
}

func TestUnseenInChromium(t *testing.T) {
	chromium, err := browser.Start()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { chromium.Close() })
	s := newSandbox(t, mpitest.MPICH())
	s.profile(2, s.Build("unseen.c"), s.offsetOfBarrier())
	page := s.browse(chromium, "report", "result")
	s.wantText(page.text(".tiles"), "In MPIn/a", "Parallel efficiencyn/a", "Culpritn/a")
	for _, view := range []string{"overview", "overview&region=steps", "ranks", "code", "mpi", "kernels", "run"} {
		page.open("view=" + view)
		s.wantText(page.text("main"), "MPI calls were not seen on rank")
	}
}

func (s sandbox) wantAllSeen(r *analyze.Report) {
	s.Helper()
	if r.Unseen != nil {
		s.Errorf("a false alarm: %+v", r.Unseen)
	}
}

func TestUnseenIsNoFalseAlarm(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		// The second PMPI tool comes after ours, and MPICH gets a thread that spins in the library.
		tool := s.Compile(s.MPI.CC, "tool.so", "other_tool.c", append([]string{"-shared", "-fPIC"}, s.MPI.Libs...)...)
		s.Build("all_seen.c")
		s.Env = append(s.Env, "GPROF_MPI_SAMPLE_RATE=1000")
		for name, command := range map[string][]string{
			"plain":  {"./app"},
			"tool":   {"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:" + tool + " exec ./app"},
			"thread": {"env", "MPIR_CVAR_ASYNC_PROGRESS=1", "./app"},
		} {
			s.Must(slices.Concat([]string{"gprof-mpi", "run", "-o", name, "--"}, s.MPI.Launch("1", command...))...)
			s.wantAllSeen(s.report(name))
		}
	})
}

func TestUnseenIsNoFalseAlarmInFortran(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		s.MPI.Require(s.T, mpitest.Fortran)
		s.wantAllSeen(s.profile(1, s.Build("all_seen.F90")))
	})
}

func TestUnseenIsNoFalseAlarmInPython(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Write("app.py", s.Read(mpitest.Repository("testdata/all_seen.py")))
	s.wantAllSeen(s.profile(1, "/usr/bin/python3", "app.py"))
}

func TestUnseenIsNoFalseAlarmWithSerialStubs(t *testing.T) {
	s := newSandbox(t, mpitest.MPICH())
	r := s.profile(1, s.Compile([]string{"gcc"}, "app", "all_seen_stubs.c"))
	s.wantAllSeen(r)
	// A launcher started it, so it might hold an MPI that we cannot recognise.
	s.wantText(r.Conclusion, "No call of MPI_Init was seen")
}
