package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

// Environment returns ours, with what makes every MPI process record into dir.
func Environment(library, executable, dir string, sampleRate int, pcontrol string) []string {
	env := environ.List(os.Environ())
	set := func(name, value string) { env = env.Set(name, value) }
	set("LD_PRELOAD", env.PreloadWith(library))
	set("GPROF_MPI_OUTPUT", dir)
	set("GPROF_MPI_EXE", executable)
	set("GPROF_MPI_SAMPLE_RATE", strconv.Itoa(sampleRate))
	set("GPROF_MPI_PCONTROL", pcontrol)
	// By this the command knows itself from its children, and is sampled even without MPI.
	set("GPROF_MPI_RUN_PID", strconv.Itoa(os.Getpid()))
	set("ASAN_OPTIONS", strings.TrimSuffix("verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS"), ":"))
	return env
}

func (p *Plan) cannotStart(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return fmt.Errorf("%s %w: %w; check that it is built for this machine", p.Args[0], ErrNotExecutable, err)
}

// Become replaces this process with the command, and returns only if that fails.
func (p *Plan) Become(env []string) error {
	IgnoreAsInherited()
	return p.cannotStart(syscall.Exec(p.Path, p.Args, env))
}

// Run starts the command on our own stdin, stdout and stderr, passes signals
// on to it, and waits for it.
func (p *Plan) Run(env []string) (syscall.WaitStatus, error) {
	IgnoreAsInherited()
	signals := make(chan os.Signal, 16)
	for _, s := range relayed {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	// SIGKILL cannot be passed on, so the kernel does it: when this thread ends.
	runtime.LockOSThread()
	child, err := os.StartProcess(p.Path, p.Args, &os.ProcAttr{
		Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return 0, p.cannotStart(err)
	}
	done, relayEnded := make(chan struct{}), make(chan struct{})
	go func() {
		relay(signals, child, done, p.Terminated)
		close(relayEnded)
	}()
	state, err := child.Wait()
	close(done)
	<-relayEnded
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
