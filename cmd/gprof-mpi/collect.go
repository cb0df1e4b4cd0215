//go:build linux && !reader

package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/host/addrspace"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

func collectCommand() *cobra.Command {
	cmd := simple("collect", "Be this node's collector; the library starts it", func() error {
		addrspace.MakeRoom()
		return collect.Serve(os.Getenv(settings.Output.Name), filepath.SplitList(os.Getenv(settings.DebugDirs.Name)))
	})
	cmd.Hidden = true
	return cmd
}
