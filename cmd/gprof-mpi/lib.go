//go:build linux && !reader

package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/intercept"
)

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

// findLibrary returns the paths of this executable and of the library to preload.
func findLibrary(quiet bool) (executable, library string, err error) {
	executable, err = os.Executable()
	if err != nil {
		return "", "", err
	}
	library, err = intercept.Library(executable, func() {
		if !quiet {
			say("compiling the profiling library; this happens once")
		}
	})
	return executable, library, err
}
