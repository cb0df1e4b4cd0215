package doctor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// counters tries to count instructions as this user. MPI profiles do not need to.
func counters() Check {
	note := func(format string, args ...any) Check {
		return Check{Note, "counters", fmt.Sprintf(format, args...) + " (MPI profiles do not need them)"}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_HARDWARE, Config: unix.PERF_COUNT_HW_INSTRUCTIONS,
		Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		return note("hardware counters are forbidden, with perf_event_paranoid at %s; an administrator can set "+
			"`sysctl kernel.perf_event_paranoid=2`, and a container must allow perf_event_open", strings.TrimSpace(string(level)))
	case err != nil:
		return note("this machine has no hardware counters; in a virtual machine, turn on its virtual PMU")
	}
	defer unix.Close(fd)
	var count [8]byte
	if _, err := unix.Read(fd, count[:]); err != nil || binary.NativeEndian.Uint64(count[:]) == 0 {
		return note("hardware counters open but do not count; in a virtual machine, turn on its virtual PMU")
	}
	return Check{OK, "counters", "hardware counters work for this user"}
}
