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
	// A launch of ours is given up after so long without a record, and a little more for each host.
	silenceLimit, silenceLimitPerHost = 20 * time.Second, 50 * time.Millisecond
	// limitAfterSSHError takes the place of that once ssh has given a host up. Hydra would wait for it for ever.
	limitAfterSSHError = 2 * time.Second
	// requestScript exits with 0 on a host without gprof-mpi, or the launcher would stop the others.
	requestScript = runNode + ` "$1"; exit 0`
)

// remoteRunner runs gprof-mpi once on each of some hosts, through a job's own launcher.
type remoteRunner struct {
	line       *commandLine
	env        environ.List
	executable string
	// slurmJob is the allocation to run in, if any.
	slurmJob string
	// mayQueue says that the launcher may wait for its hosts for any time.
	mayQueue bool
}

// command returns the arguments, from the 0th on, that start one process on each host.
func (r *remoteRunner) command(hosts []host, tempDir string, remote []string) ([]string, error) {
	l := r.line
	count := strconv.Itoa(len(hosts))
	if l.kind == nil { // ssh and pdsh hand a shell one string
		return append(slices.Clone(l.args), shellQuote(remote...)), nil
	}
	args := append([]string{l.args[0]}, l.connectionOptions()...)
	if l.kind == srun {
		if r.slurmJob != "" {
			args = append(args, "--jobid="+r.slurmJob)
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
	file := filepath.Join(tempDir, "hosts")
	if l.kind == hydra {
		args = append(args, "-f", file, "-ppn", "1", "-n", count, "-wdir", "/")
	} else {
		args = append(args, "--hostfile", file, "--map-by", "ppr:1:node", "--bind-to", "none", "--wdir", "/")
	}
	return append(args, remote...), os.WriteFile(file, []byte(list.String()), 0o600)
}

// environment leaves out what would profile our own launch, shape it as the job, or send its output elsewhere.
func (r *remoteRunner) environment(tempDir string) environ.List {
	env := r.env.Keep(func(name string) bool {
		prefix, _, _ := strings.Cut(name, "_")
		switch prefix {
		case "SLURM", "SRUN", "SLURMD":
			return r.line.kind != srun || slurm.IsConnectionVariable(name)
		case "OMPI", "PRTE", "PMIX", "HYDRA", "MPIEXEC", "I":
			return !unsuitableForOurLaunch(name) && !strings.Contains(name, "GTOOL")
		}
		return name != "LD_PRELOAD" && name != settings.RunPID.Name && name != settings.LaunchTag.Name
	})
	switch r.line.kind {
	case srun: // older releases lack the option
		return env.Set("SLURM_OVERLAP", "1")
	case hydra:
		return env.Set("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "0")
	case openMPI: // launchers that end at once remove each other's session folder
		// A batch system would carry the variable to the hosts, which would make the folder and keep it.
		if len(tempDir) < 60 && r.slurmJob+env.Get("PBS_JOBID")+env.Get("LSB_JOBID")+env.Get("PE_HOSTFILE") == "" {
			return env.Set("TMPDIR", tempDir)
		}
	}
	return env
}

// sendRequest has each host do a request, and calls onReply for each that answers. It is an error if any does not.
// The variables are set on the hosts, if their names begin with OMPI_.
func (r *remoteRunner) sendRequest(ctx context.Context, hosts []host, req request, onReply func(io.Reader, []byte) error, variables ...string) error {
	tempDir, err := os.MkdirTemp("", "gprof-mpi-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	args, err := r.command(hosts, tempDir, []string{"/bin/sh", "-c", requestScript, r.executable, req.encode()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := silenceLimit + time.Duration(len(hosts))*silenceLimitPerHost
	silent := fmt.Errorf("there was no answer for %.0f s", limit.Seconds())
	silence := time.AfterFunc(limit, func() {
		if !r.mayQueue {
			cancel(silent)
		}
	})
	defer silence.Stop()

	replies := &receiver{dir: filepath.Join(req.Dir, req.Marker), onStream: onReply, streams: map[string]*stream{}}
	replies.onActivity = func() {
		if replies.sshError != "" {
			limit = limitAfterSSHError
		}
		silence.Reset(limit)
	}
	cmd := exec.CommandContext(ctx, r.line.path)
	cmd.Args = args
	cmd.Env = append(r.environment(tempDir), variables...)
	cmd.WaitDelay = 3 * time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	var readers sync.WaitGroup
	var writers []io.Closer
	for _, output := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		from, to := io.Pipe()
		*output = to
		writers = append(writers, to)
		readers.Go(func() { replies.read(from) })
	}
	err = cmd.Run()
	for _, w := range writers {
		w.Close()
	}
	readers.Wait()

	problem := replies.close()
	switch {
	case problem == nil && replies.answers >= max(len(hosts), 1):
		return nil
	case problem != nil && ctx.Err() == nil:
		return problem
	case replies.sshError != "":
		return errors.New(human.Shorten(replies.sshError, 200))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case replies.otherOutput != nil:
		return fmt.Errorf("%s said: %s", filepath.Base(args[0]), human.Shorten(strings.Join(replies.otherOutput, " "), 200))
	case err != nil:
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return errors.New("the launcher ended without an answer")
}

// shellQuote writes arguments for any POSIX shell.
func shellQuote(args ...string) string {
	var all []string
	for _, arg := range args {
		all = append(all, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	return strings.Join(all, " ")
}
