//go:build !linux || reader

package main

// A build for another system only reads results. The tag "reader" makes such a build on Linux, for tests.

import (
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
)

func needsLinux(what string) error {
	return fmt.Errorf("`%s` needs the Linux build, and this one only reads results; "+
		"use it where the job runs, and copy the folder that it writes to this machine", what)
}

// recordingCommands returns commands that refuse, whatever their arguments.
func recordingCommands() (commands []*cobra.Command) {
	for _, name := range []string{"run", "fetch", "demo", "doctor", "lib"} {
		commands = append(commands, &cobra.Command{
			Use: name, Short: "Needs Linux", DisableFlagParsing: true,
			RunE: action(func(*cobra.Command, []string) error { return needsLinux(name) }),
		})
	}
	return commands
}

func (*answerFlags) checkKeys([]string) error { return nil }

func (*answerFlags) makeKeys(*sheet.Sheet, []string) error { return needsLinux("answer --ids") }

// die is not reached, because no command is started whose signal could be passed on.
func die(syscall.Signal) {}
