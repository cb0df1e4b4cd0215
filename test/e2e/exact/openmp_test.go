package exact

import (
	"slices"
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
			// On LLVM's runtime GCC's combined loops are known by the call that opens them, which GCC puts on an earlier line.
			s.WantConstructs(s.Report("result"), alone, o.Name != gccOnLLVM.Name)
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
