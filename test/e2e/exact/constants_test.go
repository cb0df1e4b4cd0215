package exact

import (
	"path/filepath"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestConstantsMatchEachHeader(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		lib := mpitest.Repository("intercept/lib")
		s.Must(s.MPI.Launch("1", s.Build("exact/abi_check.c", "-D_GNU_SOURCE", "-I"+lib, filepath.Join(lib, "abi.c"),
			"-ffunction-sections", "-Wl,--gc-sections", "-fvisibility=hidden"))...)
	})
}
