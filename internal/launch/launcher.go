package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"

	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// checkLaunchedProgram checks the program that a launcher is to start.
func (p *plan) checkLaunchedProgram() error {
	family := mpilib.LauncherFamily(p.path)
	if name := launchedProgram(p.args[1:]); family != "" && strings.Contains(name, "/") {
		if _, err := find(name); err != nil {
			return err
		}
	}
	program := p.findAmongArguments()
	p.warnIfStatic(program)
	// A launcher can change the library path, and so the library.
	changesPath := slices.ContainsFunc(p.args, func(a string) bool { return strings.Contains(a, "LD_LIBRARY_PATH") })
	if !program.Suits(family) && !changesPath {
		return wrongLauncher(p.program, program, p.args[0], family)
	}
	return nil
}

// findAmongArguments looks for an MPI program that the command will start, and makes it p.program.
func (p *plan) findAmongArguments() mpilib.Program {
	for _, arg := range p.args[1:] {
		path, err := find(arg)
		if err != nil {
			path, err = find("./" + arg) // launchers look here too
		}
		if err != nil {
			continue
		}
		if program := mpilib.Inspect(path); program.Library != "" || program.StaticMPI {
			p.program = arg
			return program
		}
	}
	return mpilib.Program{}
}

// launchedProgram returns the program in mpirun's arguments, or "" if they have
// an option that we do not know, or that may put the program elsewhere.
func launchedProgram(args []string) string {
	for len(args) > 0 {
		switch option := strings.TrimLeft(args[0], "-"); {
		case option == args[0]:
			return args[0]
		case (option == "n" || option == "np") && len(args) > 1:
			args = args[2:]
		case option == "oversubscribe" || option == "allow-run-as-root":
			args = args[1:]
		default:
			return ""
		}
	}
	return ""
}

func wrongLauncher(name string, program mpilib.Program, launcher string, family mpilib.Family) error {
	fix := "install that MPI's launcher, or rebuild the program"
	if right := program.Launcher(); right != "" {
		fix = fmt.Sprintf("use %s, or let `gprof-mpi run -n N -- %s` choose", right, human.Command(name))
	}
	return fmt.Errorf("%s is built with %s (%s), but %s belongs to %s, so every process would run alone as rank 0; %s",
		name, program.Family, program.Library, launcher, family, fix)
}

func (p *plan) addLauncher(program mpilib.Program, ranks int) error {
	launcher := program.Launcher()
	if srun, err := exec.LookPath("srun"); err == nil && os.Getenv("SLURM_JOB_ID") != "" {
		launcher = srun
	}
	if launcher == "" {
		which := "an MPI"
		if program.Library != "" {
			which = "the launcher that belongs to " + program.Library
		}
		return fmt.Errorf("-n needs a launcher, and there is no mpirun or mpiexec for %s; install %s or load its module, "+
			"or give your own: gprof-mpi run -- mpirun -n %d %s", p.program, which, ranks, human.Command(p.program))
	}
	args := []string{launcher, "-n", strconv.Itoa(ranks)}
	if filepath.Base(launcher) == "srun" && program.Family == mpilib.OpenMPI && os.Getenv("SLURM_MPI_TYPE") == "" &&
		slurm.NewClient(os.Environ()).HasPMIx() { // it mostly lacks the site's default, pmi2
		args = append(args, "--mpi=pmix")
	}
	env := os.Environ()
	needs := coreNeeds{ranks: ranks, threads: requestedThreads(p.args, env), threaded: program.Threaded, maySpawn: !program.NeverSpawns}
	if filepath.Base(launcher) == "srun" {
		args = append(args, srunBinding(needs, env)...)
	}
	if mpilib.LauncherFamily(launcher) == mpilib.OpenMPI {
		// Other launchers do both by default.
		if cores, _ := cpu.Counts(false); ranks > min(cores, runtime.NumCPU()) {
			args = append(args, "--oversubscribe")
		}
		if os.Geteuid() == 0 {
			args = append(args, "--allow-run-as-root")
		}
		cores := readUsableCores(os.DirFS("/"))
		args = append(args, openMPIBinding(needs, cores, openMPIParameters(launcher, env), cluster.OpenMPIHasHostList(launcher, env))...)
	}
	p.path, p.args = launcher, append(args, p.args...)
	return nil
}
