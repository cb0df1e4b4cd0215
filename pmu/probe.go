//go:build linux

package pmu

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	perf "github.com/hodgesds/perf-utils"
	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// probeFlops is the arithmetic of one trial, which takes about 0.1 ms.
const probeFlops = 100_000

const neverScheduled = "it never got a counter; stop other profilers, or free one with `sysctl kernel.nmi_watchdog=0`"

// trial counts a group over probeFlops of scalar arithmetic, on a core of the given kind if there is one.
type trial func(events []event, on corePMU) (reading, error)

// errCoreNotAllowed says that a group opens, but that this process may not run on the cores that have it.
var errCoreNotAllowed = errors.New("no such core is allowed")

// addFitting adds a batch to the plan, in as few pieces as will run. Only a trial can tell:
// the kernel accepts a group that needs the counter which the NMI watchdog or a hypervisor holds.
func (p *Plan) addFitting(b batch, on corePMU, try trial) {
	events := p.eventsOf(b)
	if !p.hybrid {
		on = corePMU{}
	}
	r, err := try(events, on)
	first := &p.counters[b.counters[0]]
	switch {
	case errors.Is(err, errCoreNotAllowed):
		p.batches = append(p.batches, b)
	case err == nil && r.running > 0:
		p.batches = append(p.batches, b)
		for i, index := range b.counters {
			p.counters[index].checkTrialCount(r.values[i])
		}
	case len(events) > 1:
		half := (len(events) + 1) / 2
		p.addFitting(batch{counters: b.counters[:half]}, on, try)
		p.addFitting(batch{counters: b.counters[half:]}, on, try)
	case errors.Is(err, unix.EOPNOTSUPP) && !first.TotalsOnly: // the PMU has no interrupt
		first.TotalsOnly = true
		p.addFitting(b, on, try)
	case err != nil:
		first.Problem = explainOpenError(err)
	default:
		first.Problem = neverScheduled
	}
}

// checkTrialCount notes whether the counter's count in a trial shows that it works.
func (c *counter) checkTrialCount(count uint64) {
	if c.provesFlops && count < probeFlops/2 || c.Role == profile.RoleCycles && count == 0 {
		c.Problem = "it opens but does not count; " + noVirtualPMU
		if c.Role == profile.RoleCycles {
			c.Problem = "hardware counters open but do not count; " + noVirtualPMU
		}
		return
	}
	c.proven = count > 0 || c.PMU == softwarePMU
}

func tryGroup(events []event, on corePMU) (r reading, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread stays locked, so that it ends with the goroutine and its affinity with it.
		runtime.LockOSThread()
		reached := on.files == nil || moveTo(on)
		var fds []int
		fds, err = openGroup(events, 0, false)
		if err != nil {
			return
		}
		defer closeAll(fds)
		if !reached {
			err = errCoreNotAllowed
			return
		}
		err = enable(fds[0])
		if err == nil {
			arithmetic()
			r, err = readGroup(fds[0], len(fds))
		}
	}()
	<-done
	return r, err
}

// moveTo binds this thread to a core of one kind.
func moveTo(c corePMU) bool {
	list, _ := c.read("cpus")
	for _, cpu := range slices.Sorted(maps.Keys(cpuset.Set{}.Add(list))) {
		if _, err := perf.LockThread(cpu); err == nil {
			return true
		}
	}
	return false
}

// arithmeticSink makes the compiler do the arithmetic.
var arithmeticSink atomic.Int64

func arithmetic() {
	x := float64(arithmeticSink.Load())
	for range probeFlops / 2 {
		x = x*0.75 + 1
	}
	arithmeticSink.Store(int64(x))
}
