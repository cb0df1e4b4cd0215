// Command gprof-mpi profiles MPI programs.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Exit statuses. The last three are those of env and timeout, for `run`.
const (
	exitFailure       = 1
	exitUsage         = 2
	exitNotStarted    = 125
	exitNotExecutable = 126
	exitNotFound      = 127
)

// exitError ends the process with a status, or by a signal, after printing its cause if it has one.
type exitError struct {
	status int
	signal syscall.Signal
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint("exit status ", e.status) }

// action makes a command's own errors failures. Any other error is one of usage.
func action(f func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := f(cmd, args)
		if _, ok := errors.AsType[*exitError](err); ok || err == nil {
			return err
		}
		return &exitError{status: exitFailure, cause: err}
	}
}

// simple makes a command that takes no arguments.
func simple(name, short string, run func() error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(*cobra.Command, []string) error { return run() }),
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "gprof-mpi",
		Short: "Profile an MPI program without changing it",
		Long: `Profile an MPI program without changing it.

gprof-mpi tells which MPI calls and functions take the time, which rank makes the
others wait, and whether each hot kernel is memory- or compute-bound. The command
run records a result folder, which report, view, predict, diff and answer read.
The manual lists the environment variables in reference/variables.md, and the
exit statuses in reference/commands.md.`,
		Example: `  gprof-mpi run -n 4 -- ./app
  gprof-mpi report --format json`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(reportCommand(), statusCommand(), viewCommand(), diffCommand(), predictCommand(), answerCommand(), gradeCommand(),
		versionCommand(), manualCommand())
	root.AddCommand(recordingCommands()...)
	return root
}

func versionCommand() *cobra.Command {
	return simple("version", "Print the version", func() error {
		fmt.Printf("gprof-mpi %s (result format %d, %s %s/%s)\n",
			version.String(), profile.FormatVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	})
}

func main() {
	cmd, err := newRoot().ExecuteC()
	if err == nil {
		return
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{status: exitUsage, cause: fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())}
	}
	if exit.cause != nil {
		say("%v", exit.cause)
	}
	if exit.signal != 0 {
		die(exit.signal)
	}
	os.Exit(exit.status)
}

// say writes a message to stderr, with anything that a terminal would act on escaped.
func say(format string, args ...any) {
	lines := strings.Split(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = human.Plain(line)
	}
	fmt.Fprintf(os.Stderr, "gprof-mpi: %s\n", strings.Join(lines, "\n"))
}

func optionsFor(f *os.File) exporters.Options {
	columns := exporters.Unlimited
	if width, _, err := term.GetSize(int(f.Fd())); err == nil {
		columns = width
	}
	return exporters.Options{
		Columns: columns,
		Color:   os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(f.Fd())) && allowColor(f),
		Getenv:  os.Getenv,
	}
}
