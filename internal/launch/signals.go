package launch

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"runtime"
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

// relay passes on the signals that were sent to us alone.
//
// Ctrl-C and scancel reach the command directly, and a second SIGINT makes
// mpirun give up its orderly end. Go does not tell who sent a signal, so a
// witness sits beside the command: if the signal kills it, the command has it too.
func relay(signals <-chan os.Signal, child *os.Process, done <-chan struct{}) {
	w := newWitness()
	defer func() { w.dismiss() }()
	for {
		select {
		case <-done:
			return
		case s := <-signals:
			select {
			case <-w.died:
				w.dismiss()
				w = newWitness()
			case <-time.After(100 * time.Millisecond):
				_ = child.Signal(s) // it may have ended
			}
		}
	}
}

type witness struct {
	died    chan struct{} // never closed if there is no witness
	dismiss func()
}

func newWitness() witness {
	w := witness{make(chan struct{}), func() {}}
	// cat waits on a pipe, so it also ends if we are killed.
	cmd := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat")
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return w
	}
	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		if _ = cmd.Wait(); cmd.ProcessState != nil && cmd.ProcessState.ExitCode() < 0 {
			close(w.died)
		}
	}()
	w.dismiss = func() {
		stdin.Close()
		_ = cmd.Process.Kill()
		<-reaped
	}
	return w
}

// restoreDefault removes Go's handler, which package signal cannot do.
func restoreDefault(s syscall.Signal) {
	var action [4]uint64 // a struct sigaction with SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
}

// ignoreAsInherited ignores again the signals that were ignored when we
// started, so that the command inherits that.
//
// Go's runtime replaces those dispositions, except for SIGHUP and SIGINT, and
// keeps the originals in a private array. We find it in our own symbol table.
// In a stripped executable, the command gets the default dispositions.
func ignoreAsInherited() {
	const sigIgn, signalCount = 1, 32
	address := runtimeVariable("runtime.fwdSig")
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return
	}
	defer memory.Close()
	var handlers [signalCount * 8]byte
	if _, err := memory.ReadAt(handlers[:], int64(address)); err != nil {
		return
	}
	for s := syscall.Signal(1); s < signalCount; s++ {
		// With SIGCHLD ignored we could not learn the exit status.
		if binary.NativeEndian.Uint64(handlers[s*8:]) == sigIgn && s != syscall.SIGCHLD && s != syscall.SIGURG {
			signal.Ignore(s)
		}
	}
}

// runtimeVariable returns the address of a variable of this executable, or 0.
func runtimeVariable(name string) uint64 {
	f, err := elf.Open("/proc/self/exe")
	if err != nil {
		return 0
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	var variable, landmark uint64
	for _, s := range symbols {
		switch s.Name {
		case name:
			variable = s.Value
		case "runtime.Gosched":
			landmark = s.Value
		}
	}
	if variable == 0 || landmark == 0 {
		return 0
	}
	return variable - landmark + uint64(reflect.ValueOf(runtime.Gosched).Pointer())
}
