// Package perfcall makes the perf_event_open system call only where a process survives that.
package perfcall

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Open is unix.PerfEventOpen. It fails with EPERM where a seccomp filter would kill us instead, as systemd's do.
func Open(attr *unix.PerfEventAttr, pid, cpu, group, flags int) (int, error) {
	if seccompKills() {
		return -1, unix.EPERM
	}
	return unix.PerfEventOpen(attr, pid, cpu, group, flags)
}

// seccompKills tries the call in a child process, if there is a filter at all.
var seccompKills = sync.OnceValue(func() bool {
	if status, _ := os.ReadFile("/proc/self/status"); !bytes.Contains(status, []byte("\nSeccomp:\t2")) {
		return false
	}
	// The child has no Go runtime to handle a signal.
	runtime.LockOSThread()
	var all, old unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old) // the arguments are valid
	child, errno := tryInChild()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	runtime.UnlockOSThread()
	var status unix.WaitStatus
	for errno == 0 {
		if _, err := unix.Wait4(child, &status, unix.WCLONE, nil); err != unix.EINTR {
			return err != nil || !status.Exited()
		}
	}
	return true
})

// tryInChild forks without a signal at the child's end, so that the child can be waited for even if SIGCHLD is ignored.
//
//go:nosplit
//go:norace
func tryInChild() (int, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0)
	if pid == 0 && errno == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return int(pid), errno
}
