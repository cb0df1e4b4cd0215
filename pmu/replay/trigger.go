package replay

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/perfcall"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// Off is the mode without replay.
const Off = "off"

// PerfAllowed reports whether this user may open the event that ends a pair.
//
// The event stays open. The first on a machine makes the kernel patch itself, which takes milliseconds that a rank should not pay.
var PerfAllowed = sync.OnceValue(func() bool {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	_, err := perfcall.Open(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return err == nil
})

// Possible says whether this processor's code can be replayed.
const Possible = runtime.GOARCH == "amd64"

// chooseTrigger also says why there is none.
func chooseTrigger(mode string, readable bool) (Trigger, string) {
	switch {
	case mode == Off:
		return Never, "it was turned off"
	case mode != "" && !slices.Contains(settings.Replay.Modes, mode):
		return Never, fmt.Sprintf("%s is %.20q; choose one of %s", settings.Replay.Name, mode, strings.Join(settings.Replay.Modes, ", "))
	case !Possible:
		return Never, "it needs an x86-64 processor"
	case !readable:
		return Never, "a rank could not open /proc/self/mem, or the collector had no descriptor for it"
	case mode == "tick" || !PerfAllowed():
		return ByTick, ""
	}
	return ByPerf, ""
}
