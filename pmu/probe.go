//go:build linux

package pmu

import (
	"errors"
	"runtime"
	"sync/atomic"

	perf "github.com/hodgesds/perf-utils"
	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// probeFlops is the arithmetic of one trial, which takes about 0.1 ms.
const probeFlops = 100_000

const neverScheduled = "it never got a counter; stop other profilers, or free one with `sysctl kernel.nmi_watchdog=0`"

// trial counts a group over probeFlops of scalar arithmetic, on a core of the given kind if there is one.
type trial func(events []event, on core) (reading, error)

// errOutOfReach says that a group opens, but that this process may not run on the cores that have it.
var errOutOfReach = errors.New("no such core is allowed")

// fit adds a batch to the plan, in as few pieces as will run. Only a trial can tell:
// the kernel accepts a group that needs the counter which the NMI watchdog or a hypervisor holds.
func (p *Plan) fit(b batch, on core, try trial) {
	events := make([]event, len(b.counters))
	for i, index := range b.counters {
		events[i] = p.counters[index].event
	}
	if !p.hybrid {
		on = core{}
	}
	r, err := try(events, on)
	first := &p.counters[b.counters[0]]
	switch {
	case errors.Is(err, errOutOfReach):
		p.batches = append(p.batches, b)
	case err == nil && r.running > 0:
		p.batches = append(p.batches, b)
		for i, index := range b.counters {
			p.counters[index].weigh(r.values[i])
		}
	case len(events) > 1:
		half := (len(events) + 1) / 2
		p.fit(batch{counters: b.counters[:half]}, on, try)
		p.fit(batch{counters: b.counters[half:]}, on, try)
	case errors.Is(err, unix.EOPNOTSUPP) && !first.TotalsOnly: // the PMU has no interrupt
		first.TotalsOnly = true
		p.fit(b, on, try)
	case err != nil:
		first.Problem = refusal(err)
	default:
		first.Problem = neverScheduled
	}
}

// weigh takes note of what the counter made of a trial.
func (c *counter) weigh(count uint64) {
	if c.witness && count < probeFlops/2 || c.Role == profile.RoleCycles && count == 0 {
		c.Problem = "it opens but does not count; " + noVirtualPMU
		if c.Role == profile.RoleCycles {
			c.Problem = "hardware counters open but do not count; " + noVirtualPMU
		}
		return
	}
	c.proven = count > 0 || c.PMU == softwarePMU
}

func tryGroup(events []event, on core) (r reading, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread stays locked, so that it ends with the goroutine and its affinity with it.
		runtime.LockOSThread()
		reached := on.files == nil || moveTo(on)
		var fds []int
		if fds, err = openGroup(events, 0, false); err != nil {
			return
		}
		defer closeAll(fds)
		if !reached {
			err = errOutOfReach
		} else if err = enable(fds[0]); err == nil {
			arithmetic()
			r, err = readGroup(fds[0], len(fds))
		}
	}()
	<-done
	return r, err
}

// moveTo binds this thread to a core of one kind.
func moveTo(c core) bool {
	list, _ := c.read("cpus")
	ranges, _ := parseRanges(list, 1024)
	for _, r := range ranges {
		for cpu := r[0]; cpu <= r[1]; cpu++ {
			if _, err := perf.LockThread(cpu); err == nil {
				return true
			}
		}
	}
	return false
}

// kept makes the compiler do the arithmetic.
var kept atomic.Int64

func arithmetic() {
	x := float64(kept.Load())
	for range probeFlops / 2 {
		x = x*0.75 + 1
	}
	kept.Store(int64(x))
}
