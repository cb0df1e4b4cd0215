package exact

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// wantPlaces takes the places of paths.c as "MPI_Barrier in meet @meet".
func wantPlaces(s *mpitest.Sandbox, r *report.Report, want ...string) {
	s.Helper()
	var got []string
	for _, p := range r.MPI.CallPaths {
		got = append(got, p.Name+" in "+p.Place())
	}
	for _, place := range want {
		before, rest, _ := strings.Cut(place, "@")
		mark, after, _ := strings.Cut(rest, ",")
		file := "paths.c"
		if strings.HasPrefix(mark, "library_") {
			file = "paths_library.c"
		}
		place = fmt.Sprintf("%s(%s:%d)%s", before, file, s.LineOf("exact/"+file, mark), strings.TrimSuffix(","+after, ","))
		if !slices.Contains(got, place) {
			s.Errorf("%q is not among %q", place, got)
		}
	}
}

func TestCallPaths(t *testing.T) {
	for _, flags := range []string{"-O2", "-O0", "-O2 -fno-plt", "-O2 -no-pie -fno-pie -fno-omit-frame-pointer"} {
		t.Run(flags, func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.MPICH())
			app := s.Build("exact/paths.c", append(strings.Fields(flags), s.InstallLibrary("opt/lib")...)...)
			for _, settings := range []string{"", "GPROF_MPI_SAMPLE_RATE=0"} {
				r := s.ProfileWith(settings, 1, strings.Fields(app+" "+mpitest.PathScenes)...)
				s.WantPaths(r)
				wantPlaces(s, r, "MPI_Barrier in meet @meet", "MPI_Barrier in jumps @jumps",
					"MPI_Barrier in jumps_either_way @first_way", "MPI_Comm_size in jumps_either_way @second_way",
					"MPI_Allreduce in jumps_to_library @jumps_to_library, through library_sum",
					"MPI_Allreduce in libraries @sum, through library_sum", "MPI_Barrier in libraries @jump, through library_jump")
				for _, site := range r.MPI.CallSites {
					if !slices.Contains([]string{"meet", "jumps", "jumps_either_way", "library_sum", "library_jump"}, *site.Caller) {
						s.Errorf("%s calls no %s", *site.Caller, site.Name)
					}
				}
			}
		})
	}
}

func TestALibraryBesideTheProgramIsItsOwn(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	for _, folder := range []string{"lib", "build"} {
		r := s.Profile(1, s.Build("exact/paths.c", s.InstallLibrary(folder)...), "libraries")
		wantPlaces(s, r, "MPI_Allreduce in library_sum @library_sum", "MPI_Barrier in library_jump @library_jump")
	}
}

func TestMorePathsThanAreKept(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(1, s.Build("exact/paths.c", s.InstallLibrary("opt/lib")...), "too_many")
	calls := mpitest.CallsByPath(r)
	whole := calls["too_many "+strings.Repeat("branch ", 17)+"meet MPI_Barrier"]
	if len(calls) != 2 || whole < 1000 || whole+calls["... meet MPI_Barrier"] != 1<<16 || len(r.MPI.CallSites) != 1 {
		s.Errorf("%v", calls)
	}
}

func TestPythonsFramesUnderStress(t *testing.T) {
	const functions = 300
	mpitest.EachPython(t, func(t *testing.T, python string) {
		s := mpitest.Parallel(t, mpitest.MPICH())
		r := s.ProfileWith("GPROF_MPI_SAMPLE_RATE=1000", 1, python, s.Script("exact/restless.py"), fmt.Sprint(functions))
		got, twins := map[string]uint64{}, 0
		for _, p := range r.MPI.CallPaths {
			if slices.Contains(p.Path, "twins") && p.Calls == 1 {
				twins++
			}
			if p.Name == "MPI_Barrier" && slices.Contains(p.Path, "churn") && p.Line != nil {
				got[report.FunctionAt(*p.Caller, p.File, p.Line)] += p.Calls
			}
		}
		for _, thread := range []string{"main", "thread0", "thread1", "thread2"} {
			for n := range functions {
				if place := fmt.Sprintf("%s_%d (%[1]s.py:%[3]d)", thread, n, n%7+2); got[place] != 1 {
					s.Fatalf("%s has %d calls, among %d places", place, got[place], len(got))
				}
			}
		}
		if twins != 64*16 {
			s.Errorf("%d of the twins are told apart", twins)
		}
		s.Hotspot(r, "churn")
	})
}

func TestStatusOfAPythonJob(t *testing.T) {
	mpitest.EachPython(t, func(t *testing.T, python string) {
		s := mpitest.New(t, mpitest.MPICH()) // its waiting ranks fill the machine
		s.Write("app", fmt.Sprintf("#!/bin/sh\nexec %s %s\n", python, s.Script("exact/stuck.py")))
		want := fmt.Sprintf("gather (stuck.py:%d)", s.LineOf("exact/stuck.py", "gather"))
		wantAsleep := fmt.Sprintf("doze at stuck.py:%d", s.LineOf("exact/stuck.py", "doze"))
		job := play(s, "app", "stuck")
		job.await(func(r *report.Report) bool {
			call := r.Ranks[0].CurrentCall
			return call != nil && call.Place() == want && (slices.Contains(r.Ranks[1].Stack, wantAsleep) || !sleepersShow())
		})
		job.interrupt()
		job.End()
	})
}
