//go:build linux && !reader

package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/summary"
	"github.com/gprof-mpi/gprof-mpi/internal/host/addrspace"
)

func summarizeCommand() *cobra.Command {
	s := summary.Summary{Say: say}
	cmd := &cobra.Command{
		Use: "summarize DIR PATH", Short: "Print a summary on descriptor 3; `run` starts it", Hidden: true, Args: cobra.ExactArgs(2),
		Run: func(_ *cobra.Command, args []string) {
			// The old value must stay in use, or the garbage collector would close its descriptor.
			defer os.Stderr.Close()
			os.Stderr = os.NewFile(3, "stderr")
			addrspace.MakeRoom()
			s.Dir, s.AbsoluteDir = args[0], args[1]
			s.Style = optionsFor(os.Stderr)
			s.Print()
		},
	}
	cmd.Flags().BoolVar(&s.Quiet, "quiet", false, "print problems only")
	cmd.Flags().BoolVar(&s.PerRank, "per-rank", false, "wait for the other ranks' files")
	cmd.Flags().BoolVar(&s.Warned, "warned", false, "say nothing of an empty result")
	return cmd
}
