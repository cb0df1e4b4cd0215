// Package cluster tests jobs on several hosts, and under Slurm.
package cluster

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }
