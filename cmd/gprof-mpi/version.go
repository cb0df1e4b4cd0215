package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

func versionCommand() *cobra.Command {
	return simple("version", "Print the version", func() error {
		fmt.Printf("gprof-mpi %s (result format %d, %s %s/%s)\n",
			version.String(), profile.FormatVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	})
}
