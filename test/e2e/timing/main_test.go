// Package timing tests what is measured in seconds: hotspots, waiting and kernels.
package timing

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
