// Package exact tests what has one right answer: counts, bytes, errors, and that the program is unharmed.
package exact

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
