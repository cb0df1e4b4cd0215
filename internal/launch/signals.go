package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// relayed lists the signals that one process sends another to end or warn it.
var relayed = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU,
}

// relay passes on the signals that were sent to us alone, until the child has ended. It calls onSIGTERM, which must not block, for each SIGTERM.
//
// Ctrl-C and scancel reach the command directly, and a second SIGINT makes
// mpirun give up its orderly end. Go does not tell who sent a signal, so a
// witness sits beside the command: if it has the signal, the command has it too.
func relay(signals <-chan os.Signal, child *os.Process, ended <-chan struct{}, onSIGTERM func()) {
	w := newWitness()
	defer func() { w.stop() }()
	for {
		select {
		case <-ended:
			// Slurm signals all processes at once, and the command may be the quicker.
			for len(signals) > 0 {
				if <-signals == syscall.SIGTERM {
					onSIGTERM()
				}
			}
			return
		case s := <-signals:
			if s == syscall.SIGTERM {
				onSIGTERM()
			}
			bit := uint64(1) << (s.(syscall.Signal) - 1)
			// The sender may reach us first.
			for wait := 0; w.pending()&bit == 0 && wait < 20; wait++ {
				time.Sleep(5 * time.Millisecond)
			}
			if w.pending()&bit == 0 {
				_ = child.Signal(s) // it may have ended
				continue
			}
			// Only a new witness can tell the next such signal from this one.
			old := w
			w = newWitness()
			w.inherited = old.pending() &^ bit
			old.stop()
		}
	}
}

// witness is an idle process in which signals are blocked, and so stay pending.
type witness struct {
	pid int
	// inherited holds the signals that were pending in the witness before this one.
	inherited uint64
	stop      func()
}

func newWitness() witness {
	// cat waits on a pipe, so it also ends if we are killed.
	cmd := exec.Command("/bin/cat")
	cmd.Env = []string{}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// A child inherits the mask of the thread that starts it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var blocked, before unix.Sigset_t
		for _, s := range relayed {
			blocked.Val[0] |= 1 << (s - 1)
		}
		err = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
		err = errors.Join(err, cmd.Start(), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
	}
	if err != nil {
		return witness{stop: func() {}} // every signal is then passed on
	}
	return witness{pid: cmd.Process.Pid, stop: func() {
		stdin.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}}
}

// pending returns the mask of the signals that the witness has been sent.
func (w witness) pending() uint64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.pid))
	_, rest, _ := strings.Cut(string(status), "ShdPnd:")
	var mask uint64
	_, _ = fmt.Sscanf(rest, "%x", &mask)
	return mask | w.inherited
}

// restoreDefault removes Go's handler, which package signal cannot do.
func restoreDefault(s syscall.Signal) {
	var action [4]uint64 // a struct sigaction with SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
}

// Interruptible returns a context that a signal cancels, so that the signal ends our own launches, and not this process.
func Interruptible() (context.Context, context.CancelFunc) {
	signals := slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored)
	if len(signals) == 0 { // NotifyContext would take that for all signals
		return context.WithCancel(context.Background())
	}
	return signal.NotifyContext(context.Background(), signals...)
}
