//go:build linux && !reader

package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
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
			if cmd.ArgsLenAtDash() == 1 {
				return fetch(args[0], args[1:])
			}
			newest, err := result.Newest()
			if err != nil {
				return err
			}
			say("fetching into %s, the newest result here", newest)
			return fetch(newest, args)
		}),
	}
}

// fetch brings into the result dir what other hosts have kept of it, through a launcher, and says what came of that.
func fetch(dir string, launcher []string) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	ctx, stop := launch.Interruptible()
	defer stop()
	outcome, err := cluster.Fetch(ctx, absolute, launcher)
	switch {
	case err != nil:
		return err
	case outcome.Hosts > 0:
		say("fetched the files of %s; read them with: %s", human.Count(outcome.Hosts, "host"), result.ReportCommand(dir))
	case outcome.Problem == nil && result.Files(dir) == nil:
		return fmt.Errorf("neither this host nor the others have a result at %s; give the path that the job wrote to", absolute)
	case outcome.Problem == nil:
		say("the hosts have nothing new for %s", absolute)
	}
	if outcome.Partial {
		say("the result is still partial; its report names what is missing")
	}
	switch {
	case outcome.Problem == nil:
		return nil
	case outcome.Unreached != nil:
		return fmt.Errorf("cannot fetch from %s: %w; the files stay there, so try again later", human.Names(outcome.Unreached), outcome.Problem)
	}
	return fmt.Errorf("cannot fetch: %w; the files stay where they are, so try again later", outcome.Problem)
}
