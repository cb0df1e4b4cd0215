//go:build linux && !reader

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/demo"
	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/doctor"
	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/host/addrspace"
	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// recordingCommands returns those that a build which only reads results lacks.
func recordingCommands() []*cobra.Command {
	return []*cobra.Command{
		runCommand(), fetchCommand(), demoCommand(), doctorCommand(), libCommand(), collectCommand(), nodeCommand(), summarizeCommand(),
	}
}

func die(s syscall.Signal) { launch.Die(s) }

// findLibrary returns the paths of this executable and of the library to preload.
func findLibrary(quiet bool) (executable, library string, err error) {
	if executable, err = os.Executable(); err != nil {
		return "", "", err
	}
	library, err = intercept.Library(executable, func() {
		if !quiet {
			say("compiling the profiling library; this happens once")
		}
	})
	return executable, library, err
}

func libCommand() *cobra.Command {
	cmd := simple("lib", "Print the path of the library to preload", func() error {
		_, library, err := findLibrary(false)
		if err == nil {
			fmt.Println(library)
		}
		return err
	})
	cmd.Example = "  LD_PRELOAD=$(gprof-mpi lib) ./run.sh"
	return cmd
}

func demoCommand() *cobra.Command {
	var f runFlags
	cmd := simple("demo", "Build and profile a small, deliberately imbalanced MPI program", func() error {
		dir, err := os.MkdirTemp("", "gprof-mpi-demo-")
		if err != nil {
			return fmt.Errorf("%w; set TMPDIR to a writable folder", err)
		}
		defer os.RemoveAll(dir)
		program, err := demo.Build("", dir)
		if err != nil {
			return err
		}
		return f.run([]string{program})
	})
	f.register(cmd, 4)
	return cmd
}

func doctorCommand() *cobra.Command {
	return simple("doctor", "Check this machine, and say how to mend each problem", func() error {
		executable, err := os.Executable()
		if err != nil {
			return err
		}
		problems := 0
		doctor.Examine(executable, func(c doctor.Check) {
			fmt.Printf("%-8s %-9s %s\n", c.Level, c.Topic, human.Plain(c.Text))
			if c.Level == doctor.Problem {
				problems++
			}
		})
		if problems > 0 {
			return fmt.Errorf("found %s", human.Count(problems, "problem"))
		}
		return nil
	})
}

func collectCommand() *cobra.Command {
	cmd := simple("collect", "Be this node's collector; the library starts it", func() error {
		addrspace.MakeRoom()
		return collect.Serve(os.Getenv("GPROF_MPI_OUTPUT"), filepath.SplitList(os.Getenv("GPROF_MPI_DEBUG_DIRS")))
	})
	cmd.Hidden = true
	return cmd
}
