//go:build linux && !reader

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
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

func fetch(dir string, launcher []string) error {
	absolute, err := filepath.Abs(dir)
	executable, notFound := os.Executable()
	if err = errors.Join(err, notFound); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	o, err := cluster.Fetch(ctx, absolute, executable, launcher)
	switch {
	case err != nil:
		return err
	case o.Hosts > 0:
		say("fetched the files of %s; read them with: %s",
			human.Count(o.Hosts, "host"), human.Command("gprof-mpi", "report", result.Argument(dir)))
	case o.Problem == nil && result.Files(dir) == nil:
		return fmt.Errorf("neither this host nor the others have a result at %s; give the path that the job wrote to", absolute)
	case o.Problem == nil:
		say("the hosts have nothing new for %s", absolute)
	}
	if o.Partial {
		say("the result is still partial; its report names what is missing")
	}
	if o.Problem != nil && o.Unreached != nil {
		return fmt.Errorf("cannot fetch from %s: %w; the files stay there, so try again later", human.Names(o.Unreached), o.Problem)
	} else if o.Problem != nil {
		return fmt.Errorf("cannot fetch: %w; the files stay where they are, so try again later", o.Problem)
	}
	return nil
}

// interruptible lets a signal end our own launches, and not us.
func interruptible() (context.Context, context.CancelFunc) {
	var signals []os.Signal
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	if signals == nil {
		return context.WithCancel(context.Background())
	}
	return signal.NotifyContext(context.Background(), signals...)
}

func nodeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "node", Short: "Do a host's part of a launch; `run` and `fetch` start it", Hidden: true,
		DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: action(func(_ *cobra.Command, args []string) error {
			if args[0] != "launch" || len(args) < 3 {
				return cluster.Serve(args[0], shellPipe{}, os.Stderr)
			}
			// The library has handed us a launcher that a script started.
			plan := &launch.Plan{Path: args[1], Args: args[2:]}
			l := cluster.Prepare(plan.Path, plan.Args, os.Environ())
			if plan.Args = l.Args; !l.Remote {
				return notStarted(plan.Become(l.Env))
			}
			exit, _, err := supervise(plan, l)
			if err != nil {
				return notStarted(err)
			}
			return exit
		}),
	}
}

// shellPipe writes to the shell that stands before a rank.
type shellPipe struct{}

func (shellPipe) Write(data []byte) (int, error) { return os.NewFile(3, "shell").Write(data) }

// supervise runs a launcher, with the work for other hosts before and after.
func supervise(plan *launch.Plan, l *cluster.Launch) (*exitError, *profile.Exit, error) {
	launch.IgnoreAsInherited()
	before, stop := interruptible()
	l.Begin(before)
	interrupted := before.Err() != nil
	if stop(); interrupted {
		return nil, nil, errors.New("interrupted before the job had started")
	}
	plan.Args = l.Args
	exit, seen, err := await(plan, l.Env)
	if err == nil {
		ctx, stop := interruptible()
		defer stop()
		l.Finish(ctx, seen)
	}
	return exit, seen, err
}

// await runs a command, and returns its end as we pass it on and as we store it.
func await(plan *launch.Plan, env environ.List) (*exitError, *profile.Exit, error) {
	if allocation := slurm.AllocationOf(env); allocation != nil {
		var asking sync.WaitGroup
		defer asking.Wait()
		plan.Terminated = sync.OnceFunc(func() {
			asking.Go(func() { slurm.NewClient(env).RecordEnding(env.Get("GPROF_MPI_OUTPUT"), allocation.ID, true) })
		})
	}
	status, err := plan.Run(env)
	// From here on nothing may change the exit status, not even a closed stderr.
	signal.Ignore(syscall.SIGPIPE)
	if status.Signaled() {
		return &exitError{status: 128 + int(status.Signal()), signal: status.Signal()}, &profile.Exit{Signal: unix.SignalName(status.Signal())}, err
	}
	return &exitError{status: status.ExitStatus()}, &profile.Exit{Code: status.ExitStatus()}, err
}
