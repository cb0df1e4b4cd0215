package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/demo"
	"github.com/gprof-mpi/gprof-mpi/internal/doctor"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/internal/words"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// simple makes a command that takes no arguments.
func simple(name, short string, run func() error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(*cobra.Command, []string) error { return run() }),
	}
}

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
			fmt.Printf("%-8s %-9s %s\n", c.Level, c.Topic, words.Plain(c.Text))
			if c.Level == doctor.Problem {
				problems++
			}
		})
		if problems > 0 {
			return fmt.Errorf("found %s", words.Count(problems, "problem"))
		}
		return nil
	})
}

func versionCommand() *cobra.Command {
	return simple("version", "Print the version", func() error {
		fmt.Printf("gprof-mpi %s (result format %d, %s %s/%s)\n",
			version.String(), profile.FormatVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	})
}

func collectCommand() *cobra.Command {
	cmd := simple("collect", "Be this node's collector; the library starts it", func() error {
		return collect.Serve(os.Getenv("GPROF_MPI_OUTPUT"), filepath.SplitList(os.Getenv("GPROF_MPI_DEBUG_DIRS")))
	})
	cmd.Hidden = true
	return cmd
}
