package browser

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// What the page shows of these jobs depends on how they were scheduled. So the tests read results from testdata.

var record = flag.Bool("record", false, "run the jobs of TestRecord, and replace their results in testdata")

const studentID = 2020000003

// stored copies a result from testdata into the sandbox, and returns its name.
func (t *tab) stored(name string) string {
	t.Helper()
	t.check(os.CopyFS(t.Path(name), os.DirFS(filepath.Join("testdata", name))))
	return name
}

func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("it replaces the stored results, and runs only with -record")
	}
	keep := func(name string, s *mpitest.Sandbox, command ...string) {
		s.Try(command...)
		dir := filepath.Join("testdata", name)
		if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(s.Path("result"))), os.RemoveAll(s.Path("result"))); err != nil {
			t.Fatal(err)
		}
	}
	s := mpitest.New(t, mpitest.OpenMPI())
	keep("lammps", s, s.Profiling(2, "lmp", "-in", mpitest.MeltInput, "-log", "none")...)
	keep("aborted", s, s.Profiling(2, s.Build("common/endings.c"), "abort")...)
	keep("regions", s, s.Profiling(2, s.Build("common/regions.c"), "named")...)
	s = mpitest.New(t, mpitest.MPICH())
	keep("unseen", s, s.Profiling(2, s.Build("common/unseen.c"), s.OffsetOfBarrier())...)
	s = mpitest.Course(t, mpitest.OpenMPI())
	keep("student", s, "gprof-mpi", "run", "-o", "result", "--", "./run.sh", strconv.Itoa(studentID))
	s = mpitest.SimulateGPU(t, 13)
	s.BuildSAXPY()
	s.Env = append(s.Env, "SIMULATED_GPUS=2")
	keep("gpu-copies", s, s.Profiling(2, "./app", "rounds", "5", "1")...)
	keep("gpu-late", s, s.Profiling(2, "./app", "late", "1", "100")...)
}
