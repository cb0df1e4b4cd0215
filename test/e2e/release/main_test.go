// Package release tests what users get: archives, packages, the tutorials and the builds for other systems.
package release

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
