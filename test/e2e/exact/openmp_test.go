package exact

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestEveryOpenMPConstructIsCountedAndUnharmed(t *testing.T) {
	t.Parallel()
	gccOnLLVM := mpitest.OpenMP{Name: "gcc on libomp", Compiler: "gcc", Flags: []string{"-fopenmp", "-Wl,--no-as-needed", "-l:libomp.so.5"}}
	for _, o := range append(slices.Clone(mpitest.OpenMPRuntimes), gccOnLLVM) {
		t.Run(o.Name, func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.OpenMPI())
			s.Env = append(s.Env, "OMP_SCHEDULE=dynamic,3", "OMP_WAIT_POLICY=passive")
			alone := s.Must(s.MPI.Launch("1", s.BuildOpenMP(o, "exact/constructs.c"))...).Out.String()
			s.Must(s.Profiling(1, "./app")...).WantOutput(alone)
			r := s.Report("result")
			for _, printed := range strings.Split(alone, "\n")[1:11] {
				var function string
				var line int
				_, err := fmt.Sscan(printed, &function, &line)
				s.Check(err)
				region := s.Region(r, function)
				// On LLVM's runtime GCC's combined loops are known by the call that opens them, which GCC puts on an earlier line.
				rightLine := region.Line != nil && (*region.Line == line || o.Name == gccOnLLVM.Name)
				if region.Calls != 5 || region.Threads != 3 || region.Nested || !rightLine || !slices.Equal(region.Path, []string{"main", function}) {
					t.Errorf("%s, want line %d: %+v", region.Place(), line, region)
				}
			}
			// A worker opens two of each three, and those have the same path.
			if inner := s.Region(r, "inner"); inner.Calls != 5*3 || inner.Threads != 2 || !inner.Nested || !slices.Equal(inner.Path, []string{"main", "nested", "inner"}) {
				t.Errorf("%+v", inner)
			}
		})
	}
}

func TestAParallelRegionOfFortran(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	r := s.ProfileWith("OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive", 1, s.Build("exact/file_units.F90", "-fopenmp"))
	if region := s.Region(r, "file_units"); region.Calls != 3 || region.Threads != 2 || region.Place() != "file_units (file_units.F90:9)" {
		t.Errorf("%s: %+v", region.Place(), region)
	}
}

func TestARuntimeThatTellsNothingGetsANote(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	r := s.ProfileWith("OMP_TOOL=disabled KMP_BLOCKTIME=infinite OMPI_MCA_hwloc_base_binding_policy=none", 1, s.BuildOpenMP(mpitest.OpenMPRuntimes[1], "timing/states.c"), "imbalance")
	if r.OpenMP != nil || !slices.ContainsFunc(r.Notes, func(n report.Note) bool { return n.Kind == "unseen-openmp" }) {
		t.Errorf("%+v %+v", r.OpenMP, r.Notes)
	}
}
