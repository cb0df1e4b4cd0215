package e2e

import (
	"path/filepath"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/mpitest"
)

func TestConstantsMatchEachHeader(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		lib := mpitest.Repository("intercept/lib")
		flags := []string{"-D_GNU_SOURCE", "-I" + lib, "-O0", "-ffunction-sections", "-fdata-sections",
			"-Wl,--gc-sections", "-fvisibility=hidden"}
		for _, file := range []string{"abi.c", "bind.c", "image.c", "wrappers.gen.c"} {
			flags = append(flags, filepath.Join(lib, file))
		}
		s.Must(s.MPI.Launch("1", s.Build("abi_check.c", flags...))...)
	})
}
