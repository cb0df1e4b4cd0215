// Package doctor checks what this machine offers, and says how to mend what it lacks.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/demo"
	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Note    Level = "note"    // profiling works, with less
	Problem Level = "problem" // profiling does not work
)

// Check is one thing that was looked at. Unless all is well, Text ends with the fix.
type Check struct {
	Level Level
	Topic string
	Text  string
}

// Run prints every check as it ends. It returns an error if any finds a problem.
func Run() error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	problems := 0
	report := func(c Check) {
		fmt.Printf("%-8s %-9s %s\n", c.Level, c.Topic, human.Plain(c.Text))
		if c.Level == Problem {
			problems++
		}
	}
	library, err := intercept.Library(executable, func() {})
	report(compiler(err == nil))
	if err != nil {
		report(Check{Problem, "library", err.Error()})
	} else {
		report(Check{OK, "library", library})
	}
	compilers := mpilib.Compilers()
	for _, mpicc := range compilers {
		report(checkMPI(mpicc))
	}
	if len(compilers) == 0 {
		report(missingMPICC())
	}
	report(sharedMemory())
	report(clock())
	report(counters())
	report(estimates())
	if err == nil {
		report(measureCeilings(filepath.Dir(library)))
	}
	if problems > 0 {
		return fmt.Errorf("found %s", human.Count(problems, "problem"))
	}
	return nil
}

func compiler(libraryBuilt bool) Check {
	path, err := intercept.Compiler()
	switch {
	case intercept.Prebuilt():
		return Check{OK, "compiler", "none is needed: this release holds the library"}
	case err == nil:
		return Check{OK, "compiler", path}
	case libraryBuilt:
		return Check{Note, "compiler", "the library is built already, but " + err.Error()}
	}
	return Check{Problem, "compiler", err.Error()}
}

func missingMPICC() Check {
	if launcher := (mpilib.Program{}).Launcher(); launcher != "" {
		return Check{Note, "MPI", launcher + " can run programs, but " + demo.ErrNoMPI.Error()}
	}
	return Check{Problem, "MPI", demo.ErrNoMPI.Error()}
}

// checkMPI builds a program, and sees whether `run -n` could start it.
func checkMPI(mpicc string) Check {
	var program mpilib.Program
	err := demo.WithProgram(mpicc, func(path string) error {
		program = mpilib.Inspect(path)
		return nil
	})
	_, noCompiler := intercept.Compiler()
	switch launcher := program.Launcher(); {
	case errors.Is(err, demo.ErrCannotBuild) && noCompiler != nil:
		return Check{Note, "MPI", mpicc + " has no C compiler, so it is not checked, and `demo` cannot run; " +
			"programs that are built already need none, and otherwise install gcc or load its module"}
	case err != nil:
		return Check{Problem, "MPI", err.Error()}
	case len(program.Missing) > 0:
		return Check{Problem, "MPI", fmt.Sprintf("programs from %s cannot find %s; add its folder to LD_LIBRARY_PATH",
			mpicc, strings.Join(program.Missing, " and "))}
	case program.Library == "":
		return Check{Problem, "MPI", mpicc + " links MPI statically, which cannot be profiled; use a shared build of MPI"}
	case launcher == "":
		return Check{Note, "MPI", mpicc + " has no mpirun, so `run -n` cannot work; install it, or give `run` your launcher"}
	default:
		return Check{OK, "MPI", fmt.Sprintf("%s links %s; launcher %s", mpicc, filepath.Base(program.Library), launcher)}
	}
}

func sharedMemory() Check {
	fd, err := unix.MemfdCreate("gprof-mpi-doctor", unix.MFD_CLOEXEC)
	if err != nil {
		return Check{Problem, "memory", fmt.Sprintf("memfd_create fails (%v); it needs Linux 3.17, "+
			"and a container must allow it", err)}
	}
	unix.Close(fd)
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < 24<<20 {
		return Check{Problem, "memory", "the limit on file sizes also limits shared memory; raise `ulimit -f` to 65536 or more"}
	}
	return Check{OK, "memory", "ranks can share their records with the collector"}
}

func clock() Check {
	data, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	switch source := strings.TrimSpace(string(data)); source {
	case "tsc", "arch_sys_counter":
		return Check{OK, "clock", source}
	default:
		return Check{Note, "clock", fmt.Sprintf("the kernel's clock source is %q, so timing a call costs more; "+
			"an administrator can boot with clocksource=tsc if the processor has a steady one", source)}
	}
}
