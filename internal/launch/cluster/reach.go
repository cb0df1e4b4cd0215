package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

const (
	// A launch of ours is given up after so long without an answer, and a little more for each host.
	patience, patiencePerHost = 20 * time.Second, 50 * time.Millisecond
	// afterFailure takes the place of that once ssh has given a host up. Hydra would wait for it for ever.
	afterFailure = 2 * time.Second
	// askScript ends well on a host without gprof-mpi, or the launcher would stop the others.
	askScript = findSelf + ` "$1"; exit 0`
)

// reach runs gprof-mpi once on each of some hosts, through a job's own launcher.
type reach struct {
	line       *line
	env        environ.List
	executable string
	// job is the Slurm allocation to run in, if any.
	job string
	// queues says that the launcher may wait for its hosts for any time.
	queues bool
	// work is a folder for host files and streams.
	work string
}

// command returns the arguments, from the 0th on, that start one process on each host.
func (r *reach) command(hosts []host, own string, remote []string) ([]string, error) {
	l, count := r.line, strconv.Itoa(len(hosts))
	if l.dialect == nil { // ssh and pdsh hand a shell one string
		return append(slices.Clone(l.args), quoted(remote...)), nil
	}
	args := append([]string{l.args[0]}, l.reaching()...)
	if l.dialect == srun {
		if r.job != "" {
			args = append(args, "--jobid="+r.job)
		}
		return slices.Concat(args, []string{
			"--nodelist=" + strings.Join(namesOf(hosts), ","), "--nodes=" + count, "--ntasks=" + count, "--ntasks-per-node=1",
			"--job-name=gprof-mpi", "--mpi=none", "--cpu-bind=none", "--chdir=/", "--export=ALL", "--kill-on-bad-exit=0",
		}, remote), nil
	}
	var list strings.Builder
	for _, h := range hosts {
		fmt.Fprintln(&list, h.name, strings.Join(h.settings, " "))
	}
	file := filepath.Join(own, "hosts")
	if l.dialect == hydra {
		args = append(args, "-f", file, "-ppn", "1", "-n", count, "-wdir", "/")
	} else {
		args = append(args, "--hostfile", file, "--map-by", "ppr:1:node", "--bind-to", "none", "--wdir", "/")
	}
	return append(args, remote...), os.WriteFile(file, []byte(list.String()), 0o600)
}

// environment leaves out what would profile our own launch, shape it as the job, or send its output elsewhere.
func (r *reach) environment(own string) environ.List {
	env := r.env.Keep(func(name string) bool {
		prefix, _, _ := strings.Cut(name, "_")
		switch prefix {
		case "SLURM", "SRUN", "SLURMD":
			return r.line.dialect != srun || slurm.IsConnectionVariable(name)
		case "OMPI", "PRTE", "PMIX", "HYDRA", "MPIEXEC", "I":
			return !redirects(name) && !strings.Contains(name, "_env_list") && !strings.Contains(name, "GTOOL")
		}
		return name != "LD_PRELOAD" && name != "GPROF_MPI_RUN_PID" && name != settings.LaunchTag.Name
	})
	switch r.line.dialect {
	case srun: // older releases lack the option
		return env.Set("SLURM_OVERLAP", "1")
	case hydra:
		return env.Set("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "0")
	case openMPI: // launchers that end at once remove each other's session folder
		// A batch system would carry the variable to the hosts, which would make the folder and keep it.
		if len(own) < 60 && r.job+env.Get("PBS_JOBID")+env.Get("LSB_JOBID")+env.Get("PE_HOSTFILE") == "" {
			return env.Set("TMPDIR", own)
		}
	}
	return env
}

// ask has each host do a request, and calls answer for each that answers. It is an error if any does not.
// The variables are set on the hosts, if their names begin with OMPI_.
func (r *reach) ask(ctx context.Context, hosts []host, q request, answer func(io.Reader, []byte) error, variables ...string) error {
	own, err := os.MkdirTemp("", "gprof-mpi-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(own)
	args, err := r.command(hosts, own, []string{"/bin/sh", "-c", askScript, r.executable, q.token()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := patience + time.Duration(len(hosts))*patiencePerHost
	silent := fmt.Errorf("there was no answer for %.0f s", limit.Seconds())
	silence := time.AfterFunc(limit, func() {
		if !r.queues {
			cancel(silent)
		}
	})
	defer silence.Stop()

	box := &inbox{dir: r.work, whole: answer, streams: map[string]*stream{}}
	box.heard = func() {
		if box.unreachable != "" {
			limit = afterFailure
		}
		silence.Reset(limit)
	}
	cmd := exec.CommandContext(ctx, r.line.path)
	cmd.Args, cmd.Env, cmd.WaitDelay = args, append(r.environment(own), variables...), 3*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	var readers sync.WaitGroup
	var writers []io.Closer
	for _, output := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		from, to := io.Pipe()
		*output, writers = to, append(writers, to)
		readers.Go(func() { box.read(from) })
	}
	err = cmd.Run()
	for _, w := range writers {
		w.Close()
	}
	readers.Wait()

	switch problem := box.close(); {
	case problem == nil && box.answers >= max(len(hosts), 1):
		return nil
	case problem != nil && ctx.Err() == nil:
		return problem
	case box.unreachable != "":
		return errors.New(human.Shorten(box.unreachable, 200))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case box.chatter != nil:
		return fmt.Errorf("%s said: %s", filepath.Base(args[0]), human.Shorten(strings.Join(box.chatter, " "), 200))
	case err != nil:
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return errors.New("the launcher ended without an answer")
}

// quoted writes arguments for any POSIX shell.
func quoted(args ...string) string {
	var all []string
	for _, arg := range args {
		all = append(all, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	return strings.Join(all, " ")
}
