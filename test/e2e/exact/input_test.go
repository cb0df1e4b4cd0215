package exact

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// TestScripts runs the commands in scripts/, beside programs for both of Debian's MPIs.
func TestScripts(t *testing.T) {
	s := mpitest.New(t, mpitest.MPICH())
	s.Compile(mpitest.OpenMPI().CC, "for-openmpi", "common/endings.c")
	s.Compile(mpitest.MPICH().CC, "for-mpich", "common/endings.c")
	stub := mpitest.Repository("testdata/common/stub_mpi.c")
	s.BuildPlain("all-static", "exact/stub_user.c", stub, "-static")
	s.BuildPlain("mpi-static", "exact/stub_user.c", stub)
	s.BuildLibrary("libgone.so", "common/stub_mpi.c")
	s.BuildPlain("needs-library", "exact/stub_user.c", "-L.", "-lgone")
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "scripts",
		Setup: func(e *testscript.Env) error {
			// The scripts run as the tests' own user, who may not be the cache's.
			e.Vars = slices.Concat(s.Env, mpitest.OpenMPI().Env, []string{
				"WORK=" + e.WorkDir, "PROGRAMS=" + s.Dir, "BIN=" + filepath.Dir(s.Executable),
				"GPROF_MPI_CACHE=" + cache, "HOME=" + e.WorkDir, "TMPDIR=" + e.WorkDir,
				"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
			})
			return nil
		},
	})
}

func TestUnwritableFolderIsRefusedBeforehand(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Must("mkdir", "-m", "555", "locked")
	for _, dir := range []string{"locked", "locked/result"} {
		job := s.Try("gprof-mpi", "run", "-o", dir, "echo", "started")
		s.WantText(job.Err.String(), "cannot write the result to "+dir+": permission denied")
		if job.Code() != 125 || job.Out.Len() > 0 {
			t.Error(job)
		}
	}
}

func TestOneDamagedNodeFile(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	// A collector is elected by the folder's spelling, so this gives each rank its own, as two nodes would.
	s.Write("apart", "#!/bin/sh\ntest $PMI_RANK = 0 || GPROF_MPI_OUTPUT=$GPROF_MPI_OUTPUT/\nexec "+s.Build("common/endings.c"))
	s.Profile(2, "./apart")
	files, _ := filepath.Glob(s.Path("result/node-*"))
	if len(files) != 2 {
		t.Fatal(files)
	}
	s.Check(os.Truncate(files[0], 100))
	r := s.Report("result")
	s.WantNotes(r, "damaged-file", "missing-ranks")
	s.WantTallies(r)
	if len(r.Ranks) != 1 || !strings.Contains(r.Notes[0].Message, filepath.Base(files[0])) {
		t.Errorf("%d ranks, %v", len(r.Ranks), r.Notes)
	}
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Env = append(s.Env, "GPROF_MPI_CACHE="+s.Path("cache"))
	// Four at once compile it once.
	job := s.Must("sh", "-c", "for i in 1 2 3 4; do gprof-mpi lib & done; wait")
	if paths := slices.Compact(strings.Fields(job.Out.String())); len(paths) != 1 || strings.Count(job.Err.String(), "compiling") != 1 {
		t.Fatal(job)
	}
	s.Check(os.Truncate(s.Library(), 5000))
	s.WantTallies(s.Profile(2, s.Build("common/endings.c")))
}
