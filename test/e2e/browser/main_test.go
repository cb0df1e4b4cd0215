// Package browser tests the page in Chromium.
package browser

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
