// Package launch starts a command under the profiler, as a shell would start it.
//
// Job.Run does all of it: it plans the command (plan.go, launcher.go), makes the result folder, and runs the
// process (process.go, signals.go). Package cluster adds what a launcher needs that uses other hosts.
package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// ErrAlreadyReported says that the command was not started, and that the user has been told why.
var ErrAlreadyReported = errors.New("the command was not started")

// Job says how to profile a command.
type Job struct {
	// Output is the result folder, or empty for a new name.
	Output string
	// Ranks, if not 0, has the program's launcher start so many.
	Ranks int
	// Env is the command's environment, as Options.Apply returns it.
	Env environ.List
	// FindLibrary returns the paths of gprof-mpi and of the library to preload.
	FindLibrary func() (executable, library string, err error)
	Say         func(format string, args ...any)
	// Summarize is called when the command has ended.
	Summarize func(Recorded)
}

// Recorded describes the result of a command that has ended.
type Recorded struct {
	// Dir is the result folder as the user knows it.
	Dir, AbsoluteDir string
	// Executable is the path of gprof-mpi.
	Executable string
	// PerRank says that a launcher has started one `run` for each rank.
	PerRank bool
	// OthersAreWaiting says that this rank has failed. The others run until the launcher learns of that, so do not wait for them.
	OthersAreWaiting bool
	// Warned says that the user has been told why the result may be empty.
	Warned bool
}

// Run profiles a command, and returns how it ended. An error means that it did not start.
// If a launcher has started one gprof-mpi for each rank, all but rank 0 become the command, and do not return.
func (j Job) Run(command []string) (syscall.WaitStatus, error) {
	p, err := newPlan(command, j.Ranks)
	if err != nil {
		return 0, err
	}
	executable, library, err := j.FindLibrary()
	if err != nil {
		return 0, err
	}
	run := profile.Run{Command: secrets.Hide(p.args, j.Env), Started: time.Now(), Launch: p.placement.Launch, Producer: version.String()}
	r := Recorded{Executable: executable, PerRank: run.Launch != "", Warned: p.warning != ""}
	r.Dir, err = result.Create(j.Output, p.program, run, p.placement.Rank)
	if err != nil && r.PerRank {
		// Other hosts may have had no reason to refuse, and srun would let their ranks wait for this one.
		host, _ := os.Hostname()
		j.Say("on %s: %v", host, err)
		slurm.EndStep(j.Env)
		return 0, ErrAlreadyReported
	} else if err != nil {
		return 0, err
	}
	r.AbsoluteDir, err = filepath.Abs(r.Dir)
	if err != nil {
		return 0, err
	}
	p.env = recordingEnvironment(j.Env, library, executable, r.AbsoluteDir)
	if p.placement.Rank > 0 {
		return 0, p.exec()
	}
	if r.Warned {
		j.Say("%s", p.warning)
	}

	insideLaunch := j.Env.Get(settings.LaunchTag.Name) != ""
	var status syscall.WaitStatus
	if cluster.IsLauncher(p.path) && !insideLaunch {
		status, err = runLauncher(p.path, cluster.Prepare(p.path, p.args, p.env))
	} else {
		status, err = p.run()
	}
	if err != nil {
		result.Discard(r.Dir)
		return 0, err
	}

	run.Ended = time.Now()
	if !r.PerRank { // one rank's status is not the job's
		run.Exit = storedExit(status)
	}
	if err := profile.WriteRun(r.AbsoluteDir, run); err != nil {
		j.Say("%v", result.Unwritable(r.Dir, err))
		return status, nil
	}
	r.OthersAreWaiting = r.PerRank && status.ExitStatus() != 0
	if r.PerRank && !r.OthersAreWaiting && !insideLaunch && p.placement.Family == "" {
		ctx, stop := Interruptible()
		defer stop()
		cluster.FetchStep(ctx, r.AbsoluteDir, executable, p.placement.Tag)
	}
	j.Summarize(r)
	return status, nil
}

// recordingEnvironment returns env with what makes every MPI process record into dir.
func recordingEnvironment(env environ.List, library, executable, dir string) environ.List {
	return env.Set("LD_PRELOAD", env.PreloadWith(library)).
		Set(settings.Output.Name, dir).
		Set(settings.Executable.Name, executable).
		// By this the command knows itself from its children, and is sampled even without MPI.
		Set(settings.RunPID.Name, strconv.Itoa(os.Getpid())).
		Set("ASAN_OPTIONS", strings.TrimSuffix("verify_asan_link_order=0:"+env.Get("ASAN_OPTIONS"), ":"))
}

// RunInterceptedLauncher runs a launcher that a script under Run has started, and that the library has handed to us.
// If it uses no other host, this process becomes the launcher.
func RunInterceptedLauncher(path string, args []string) (syscall.WaitStatus, error) {
	l := cluster.Prepare(path, args, os.Environ())
	if !l.Remote {
		return 0, process{path, l.Args, l.Env}.exec()
	}
	return runLauncher(path, l)
}

// runLauncher runs the launcher at path, with the work for other hosts before and after.
func runLauncher(path string, l *cluster.Launch) (syscall.WaitStatus, error) {
	ignoreAsInherited()
	ctx, stop := Interruptible()
	l.Begin(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if interrupted {
		return 0, errors.New("interrupted before the job had started")
	}
	status, err := process{path, l.Args, l.Env}.run()
	if err != nil {
		return 0, err
	}
	ctx, stop = Interruptible()
	defer stop()
	l.Finish(ctx, storedExit(status))
	return status, nil
}

func storedExit(status syscall.WaitStatus) *profile.Exit {
	if status.Signaled() {
		return &profile.Exit{Signal: unix.SignalName(status.Signal())}
	}
	return &profile.Exit{Code: status.ExitStatus()}
}
