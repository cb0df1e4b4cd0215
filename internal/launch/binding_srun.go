package launch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

// srunBinding returns the options that give each rank's threads cores to run on.
func srunBinding(needs coreNeeds, env environ.List) []string {
	if env.Get("SRUN_CPUS_PER_TASK") != "" {
		return nil
	}
	// Slurm 22.05 stopped passing this from the allocation to its steps.
	if cpus := positive(env.Get("SLURM_CPUS_PER_TASK")); cpus > 1 && needs.ranks <= tasksThatFit(cpus, env) {
		return []string{fmt.Sprint("--cpus-per-task=", cpus)}
	}
	// A step that asks for no CPUs has all of the allocation's, and asking for more than it has would fail.
	userBinds := !slices.Contains([]string{"", "quiet", "verbose"}, env.Get("SLURM_CPU_BIND"))
	if needs.threads > 1 && !userBinds {
		return []string{"--cpu-bind=none"}
	}
	return nil
}

// tasksThatFit returns how many tasks of so many CPUs the allocation holds.
func tasksThatFit(cpusEach int, env environ.List) (tasks int) {
	nodes := env.Get("SLURM_JOB_CPUS_PER_NODE") // such as 72(x2),36
	if nodes == "" {
		return max(positive(env.Get("SLURM_NTASKS")), 1)
	}
	for group := range strings.SplitSeq(nodes, ",") {
		cpus, repeats, _ := strings.Cut(strings.TrimSuffix(group, ")"), "(x")
		tasks += positive(cpus) / cpusEach * max(positive(repeats), 1)
	}
	return tasks
}
