//go:build linux && !reader

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

type runFlags struct {
	output     string
	ranks      int
	quiet      bool
	sampleRate int
	noSample   bool
	noReplay   bool
	check      bool
	noGPU      bool
	pcontrol   string
	events     []string
}

var pcontrolModes = []string{"auto", "ipm", "standard", "off"}

func (f *runFlags) register(cmd *cobra.Command, ranks int) {
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the result to the new or empty folder `DIR`")
	flags.IntVarP(&f.ranks, "ranks", "n", ranks, "start `N` ranks through the launcher of the program's MPI")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print problems only")
	flags.IntVar(&f.sampleRate, "sample-rate", intercept.DefaultSampleRate, "sample each thread's stack `HZ` times in a second of CPU time")
	flags.BoolVar(&f.noSample, "no-sample", false, "take no samples, and so find no hotspots")
	flags.BoolVar(&f.noReplay, "no-replay", false, "replay no hot loops, and so estimate no rates, bounds or access patterns")
	flags.BoolVar(&f.check, "check", false, "compare the arguments of sends, receives and collectives between ranks")
	flags.BoolVar(&f.noGPU, "no-gpu", false, "trace no CUDA kernels or copies")
	flags.StringSliceVar(&f.events, "events", nil, "count these `EVENTS` too, such as branch-misses,page-faults,r01c7")
	flags.StringVar(&f.pcontrol, "pcontrol", "auto",
		"read MPI_Pcontrol in `MODE`: ipm (named regions), standard (pause and resume), auto or off")
	_ = cmd.RegisterFlagCompletionFunc("pcontrol", cobra.FixedCompletions(pcontrolModes, cobra.ShellCompDirectiveNoFileComp))
	cmd.MarkFlagsMutuallyExclusive("sample-rate", "no-sample")
	_ = cmd.MarkFlagDirname("output") // the flag exists
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("ranks") && f.ranks < 1 {
			return fmt.Errorf("-n is %d; a job needs at least 1 rank", f.ranks)
		}
		if text := os.Getenv("GPROF_MPI_SAMPLE_RATE"); text != "" && !flags.Changed("sample-rate") {
			var err error
			if f.sampleRate, err = strconv.Atoi(text); err != nil {
				return fmt.Errorf("GPROF_MPI_SAMPLE_RATE is %q; set it to a whole number", text)
			}
		}
		source := "--pcontrol"
		if text := os.Getenv("GPROF_MPI_PCONTROL"); text != "" && !flags.Changed("pcontrol") {
			source, f.pcontrol = "GPROF_MPI_PCONTROL", text
		}
		if !slices.Contains(pcontrolModes, f.pcontrol) {
			return fmt.Errorf("%s is %q; choose one of %s", source, f.pcontrol, strings.Join(pcontrolModes, ", "))
		}
		if f.noSample {
			f.sampleRate = 0
		}
		if f.sampleRate < 0 || f.sampleRate > intercept.MaxSampleRate {
			return fmt.Errorf("the sample rate is %d; choose 1 to %d, or 0 for none", f.sampleRate, intercept.MaxSampleRate)
		}
		if err := cluster.CheckShared(os.Environ()); err != nil {
			return err
		}
		if err := cmp.Or(exportMode(settings.Replay, f.noReplay), exportMode(settings.GPU, f.noGPU),
			exportMode(settings.Check, f.check), exportMode(settings.TimePolls, false)); err != nil {
			return err
		}
		return exportEvents(f.events, f.sampleRate > 0)
	}
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a program, launcher or script, and profile every MPI rank that it starts",
		Long: `Run a program, launcher or script, and profile every MPI rank that it starts.

The command keeps its stdin, stdout, signals and exit status. The summary goes to
stderr, and the result to a new folder.`,
		Example: `  gprof-mpi run -- ./app                       one process
  gprof-mpi run -n 4 -- ./app                  through the launcher of its MPI
  gprof-mpi run -- mpirun -n 4 ./app           around any launcher or script
  srun -n 8 gprof-mpi run -o result -- ./app   once for each rank`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command to profile, as in: gprof-mpi run -n 4 -- ./app")
			}
			return nil
		},
		RunE: action(func(_ *cobra.Command, args []string) error { return f.run(args) }),
	}
	f.register(cmd, 0)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func notStarted(err error) error {
	status := exitNotStarted
	if errors.Is(err, launch.ErrNotFound) {
		status = exitNotFound
	} else if errors.Is(err, launch.ErrNotExecutable) {
		status = exitNotExecutable
	}
	return &exitError{status: status, cause: err}
}

func (f *runFlags) run(command []string) error {
	plan, err := launch.Prepare(command, f.ranks)
	if err != nil {
		return notStarted(err)
	}
	executable, library, err := findLibrary(f.quiet)
	if err != nil {
		return notStarted(err)
	}
	run := profile.Run{Command: secrets.Hide(plan.Args, os.Environ()), Started: time.Now(), Launch: plan.Placement.Launch, Producer: version.String()}
	dir, err := result.Create(f.output, plan.Program, run, plan.Placement.Rank)
	if err != nil && run.Launch != "" {
		// Other hosts may have had no reason to refuse, and srun would let their ranks wait for this one.
		host, _ := os.Hostname()
		say("on %s: %v", host, err)
		slurm.EndStep(os.Environ())
		return &exitError{status: exitNotStarted}
	} else if err != nil {
		return notStarted(err)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return notStarted(err)
	}
	env := launch.Environment(library, executable, absolute, f.sampleRate, f.pcontrol)
	if plan.Placement.Rank > 0 { // rank 0 speaks for the job
		return notStarted(plan.Become(env))
	}
	if plan.Warning != "" {
		say("%s", plan.Warning)
	}
	var exit *exitError
	var seen *profile.Exit
	if cluster.IsLauncher(plan.Path) && os.Getenv(settings.LaunchTag.Name) == "" {
		exit, seen, err = supervise(plan, cluster.Prepare(plan.Path, plan.Args, env))
	} else {
		exit, seen, err = await(plan, env)
	}
	if err != nil {
		result.Discard(dir)
		return notStarted(err)
	}
	if run.Ended = time.Now(); run.Launch == "" { // one rank's status is not the job's
		run.Exit = seen
	}
	ending := summary{dir: dir, absolute: absolute, quiet: f.quiet, perRank: run.Launch != "", warned: plan.Warning != ""}
	switch err := profile.WriteRun(absolute, run); {
	case err != nil:
		say("%v", result.Unwritable(dir, err))
	case run.Launch != "" && exit.status != 0:
		// The other ranks run until the launcher learns of this, so do not wait for them.
		ending.tellWhere()
	default:
		if run.Launch != "" && os.Getenv(settings.LaunchTag.Name) == "" && plan.Placement.Family == "" {
			ctx, stop := interruptible()
			defer stop()
			cluster.FetchStep(ctx, absolute, executable, plan.Placement.Tag)
		}
		ending.printSafely(executable)
	}
	return exit
}
