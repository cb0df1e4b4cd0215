package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// process is a program to execute.
type process struct {
	path string
	args []string // from the 0th on
	env  environ.List
}

func (p process) cannotStart(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return fmt.Errorf("%s %w: %w; check that it is built for this machine", p.args[0], ErrNotExecutable, err)
}

// exec replaces this process with the command, and returns only if that fails.
func (p process) exec() error {
	ignoreAsInherited()
	return p.cannotStart(syscall.Exec(p.path, p.args, p.env))
}

// run starts the command on our own stdin, stdout and stderr, passes signals
// on to it, and waits for it.
func (p process) run() (syscall.WaitStatus, error) {
	onSIGTERM := func() {}
	if allocation := slurm.AllocationOf(p.env); allocation != nil {
		var recording sync.WaitGroup
		defer recording.Wait()
		onSIGTERM = sync.OnceFunc(func() {
			recording.Go(func() { slurm.NewClient(p.env).RecordEnding(p.env.Get(settings.Output.Name), allocation.ID, true) })
		})
	}
	// Afterwards nothing may change the exit status, not even a closed stderr.
	defer signal.Ignore(syscall.SIGPIPE)
	ignoreAsInherited()
	signals := make(chan os.Signal, 16)
	for _, s := range relayed {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	// SIGKILL cannot be passed on, so the kernel does it: when this thread ends.
	runtime.LockOSThread()
	child, err := os.StartProcess(p.path, p.args, &os.ProcAttr{
		Env: p.env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return 0, p.cannotStart(err)
	}
	var state *os.ProcessState
	ended := make(chan struct{})
	go func() {
		state, err = child.Wait()
		close(ended)
	}()
	relay(signals, child, ended, onSIGTERM)
	if err != nil {
		return 0, err
	}
	return state.Sys().(syscall.WaitStatus), nil
}

// Die ends this process by the signal that ended the command, so that our
// parent sees what it would have seen. It returns if the signal is not fatal.
func Die(s syscall.Signal) {
	// Our own core file would overwrite the program's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	restoreDefault(s)
	runtime.LockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
}
