//go:build linux && !reader

package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
)

func fetchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fetch [DIR] -- LAUNCHER [OPTION...]",
		Short: "Bring the parts of a result that other hosts have kept",
		Long: `Bring the parts of a result that other hosts have kept, and remove them there.

Without a shared file system, ` + "`run`" + ` does this when a launcher returns. If it could not,
the report gives the command to use. DIR must have the path that the job wrote to.`,
		Example: `  gprof-mpi fetch result -- mpirun -hostfile hosts
  gprof-mpi fetch result -- srun -w 'n[1-4]'
  gprof-mpi fetch result -- ssh n2`,
		Args: func(cmd *cobra.Command, args []string) error {
			if at := cmd.ArgsLenAtDash(); at < 0 || at > 1 || at == len(args) {
				return errors.New("name the result, and after -- how its hosts are reached, as in: gprof-mpi fetch result -- ssh n2")
			}
			return nil
		},
		RunE: action(func(cmd *cobra.Command, args []string) error {
			at := cmd.ArgsLenAtDash()
			if at == 1 {
				return launch.Fetch(args[0], args[1:], say)
			}
			newest, err := result.Newest()
			if err != nil {
				return err
			}
			say("fetching into %s, the newest result here", newest)
			return launch.Fetch(newest, args, say)
		}),
	}
}
