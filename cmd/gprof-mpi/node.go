//go:build linux && !reader

package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
)

func nodeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "node", Short: "Do a host's part of a launch; `run` and `fetch` start it", Hidden: true,
		DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: action(func(_ *cobra.Command, args []string) error {
			if args[0] == "launch" && len(args) >= 3 {
				return passOn(launch.RunInterceptedLauncher(args[1], args[2:]))
			}
			return cluster.Serve(args[0], os.Stderr)
		}),
	}
}
