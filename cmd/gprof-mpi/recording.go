//go:build linux && !reader

package main

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/launch"
)

// recordingCommands returns those that a build which only reads results lacks.
func recordingCommands() []*cobra.Command {
	return []*cobra.Command{
		runCommand(), fetchCommand(), demoCommand(), doctorCommand(), libCommand(), collectCommand(), nodeCommand(), summarizeCommand(),
	}
}

func die(s syscall.Signal) { launch.Die(s) }

// passOn ends gprof-mpi as the user's command ended, or with the status that says why that did not start.
func passOn(status syscall.WaitStatus, err error) error {
	switch {
	case errors.Is(err, launch.ErrNotFound):
		return &exitError{status: exitNotFound, cause: err}
	case errors.Is(err, launch.ErrNotExecutable):
		return &exitError{status: exitNotExecutable, cause: err}
	case errors.Is(err, launch.ErrAlreadyReported):
		return &exitError{status: exitNotStarted}
	case err != nil:
		return &exitError{status: exitNotStarted, cause: err}
	case status.Signaled():
		return &exitError{status: 128 + int(status.Signal()), signal: status.Signal()}
	}
	return &exitError{status: status.ExitStatus()}
}
