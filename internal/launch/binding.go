package launch

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

// coreNeeds is what `run -n` knows of the cores that a job wants. Open MPI and srun bind a rank to one core unless
// they are told otherwise: see binding_openmpi.go and binding_srun.go. Hydra does not bind.
type coreNeeds struct {
	ranks int
	// threads is the number in each rank, or 0 if the user has not said.
	threads int
	// threaded says that the program can start threads.
	threaded bool
	// maySpawn says that it may start further processes with MPI_Comm_spawn.
	maySpawn bool
}

// requestedThreads returns the outermost level of OMP_NUM_THREADS, or 0. A command that starts with env may set it.
func requestedThreads(command []string, env environ.List) int {
	const name = "OMP_NUM_THREADS"
	value := env.Get(name)
	if len(command) > 0 && filepath.Base(command[0]) == "env" {
		for _, arg := range command[1:] {
			variable, given, isAssignment := strings.Cut(arg, "=")
			if !isAssignment {
				break
			}
			if variable == name {
				value = given
			}
		}
	}
	first, _, _ := strings.Cut(value, ",")
	return positive(first)
}

// positive returns the number in a text, or 0 if it has none above 0.
func positive(text string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}
