package collect

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

func TestAModeThatMeansNothingIsTold(t *testing.T) {
	j := &job{}
	settingsSource(j)
	for variable, want := range map[string]string{
		"GPROF_MPI_CHECK=1":    `GPROF_MPI_CHECK is "1"; choose one of off, on`,
		"GPROF_MPI_GPU=OFF":    `GPROF_MPI_GPU is "OFF"; choose one of auto, on, off`,
		"GPROF_MPI_CHECK=on":   "",
		"GPROF_MPI_PCONTROL=x": "", // the library warns of that
	} {
		r := &rank{}
		j.hooks.admit[0](arrival{rank: r, env: environ.List{variable}})
		if got := r.takeProblem(); got != want {
			t.Errorf("%s: got %q, want %q", variable, got, want)
		}
	}
}
