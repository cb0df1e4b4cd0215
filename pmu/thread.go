//go:build linux

package pmu

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/descriptors"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// openDescriptors is how many descriptors all threads hold.
var openDescriptors atomic.Int64

// descriptorAllowance is how many they may hold. The rest is for what matters more: a collector
// needs three for each rank. Other threads leave a quarter to the main threads of ranks yet to come.
func descriptorAllowance(main bool) int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Go has raised it as far as it can
	n := int64(min(limit.Cur, 1<<30))
	n -= max(768, n/4)
	if !main {
		n -= n / 4
	}
	return n
}

// openBatch is a batch on one thread.
type openBatch struct {
	batch
	fds  []int
	last reading
}

// Thread is the counters of one thread. It is not safe for concurrent use.
type Thread struct {
	plan        *Plan
	descriptors int64
	batches     []openBatch
	rings       []ring // none if there was no memory for them
	byID        map[uint64]int

	lost, throttled uint64
}

// Open starts counting on a thread, which is its process's first if main is set.
// The error matches os.ErrProcessDone if the thread has ended.
func (p *Plan) Open(tid int, main bool) (*Thread, error) {
	t := &Thread{plan: p, byID: map[uint64]int{}}
	if err := t.open(tid, main); err != nil {
		t.Close()
		if errors.Is(err, unix.ESRCH) {
			return nil, os.ErrProcessDone
		}
		return nil, errors.New(explainOpenError(err))
	}
	return t, nil
}

func (t *Thread) open(tid int, main bool) error {
	for _, b := range t.plan.batches {
		t.descriptors += int64(len(b.counters))
	}
	if openDescriptors.Add(t.descriptors) > descriptorAllowance(main) {
		return unix.EMFILE
	}
	for _, b := range t.plan.batches {
		fds, err := openGroup(t.plan.eventsOf(b), tid, b.pinned)
		if err != nil {
			return err
		}
		t.batches = append(t.batches, openBatch{batch: b, fds: fds})
		if !descriptors.MayKeepOptional(slices.Max(fds)) {
			return unix.EMFILE
		}
	}
	if t.mapRings() != nil {
		t.unmap()
	}
	for _, b := range t.batches {
		if err := enable(b.fds[0]); err != nil {
			return err
		}
	}
	return nil
}

// mapRings sends all overflows to one ring, or to several where an older kernel keeps hardware and software apart.
func (t *Thread) mapRings() error {
	for _, b := range t.batches {
	events:
		for i, fd := range b.fds {
			id, err := eventID(fd)
			if err != nil {
				return err
			}
			t.byID[id] = b.counters[i]
			for _, r := range t.rings {
				if unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fd) == nil {
					continue events
				}
			}
			r, err := newRing(fd)
			if err != nil {
				return err
			}
			t.rings = append(t.rings, r)
		}
	}
	return nil
}

func (t *Thread) unmap() {
	for _, r := range t.rings {
		_ = unix.Munmap(r.memory) // it is ours, and whole
	}
	t.rings = nil
}

// Close stops counting.
func (t *Thread) Close() {
	t.unmap()
	for _, b := range t.batches {
		closeAll(b.fds)
	}
	openDescriptors.Add(-t.descriptors)
	t.batches, t.descriptors = nil, 0
}

// TotalsOnly reports whether locked memory ran out, so that Drain has nothing to tell.
func (t *Thread) TotalsOnly() bool { return t.rings == nil }

// Losses returns how many overflows found the ring full, and how often the kernel throttled a counter.
func (t *Thread) Losses() (lost, throttled uint64) { return t.lost, t.throttled }

// Drain passes on each new overflow, with the number of events that it stands for. Call it about once a second.
func (t *Thread) Drain(visit func(counter int, address uint64, count float64)) {
	var data []byte
	for _, r := range t.rings {
		data = r.take(data)
	}
	overflows, lost, throttled := parseRecords(data)
	t.lost += lost
	t.throttled += throttled
	if overflows == nil {
		return
	}
	scales, seen := make([]float64, len(t.plan.counters)), make([]bool, len(t.plan.counters))
	for _, c := range t.Totals() {
		scales[c.Counter] = float64(c.Time) / float64(c.Running)
	}
	for _, o := range overflows {
		if i, ok := t.byID[o.id]; ok {
			seen[i] = true
			visit(i, o.address, float64(cmp.Or(o.period, t.plan.counters[i].period))*max(scales[i], 1))
		}
	}
	t.plan.mutex.Lock()
	defer t.plan.mutex.Unlock()
	for i := range seen {
		t.plan.counters[i].overflowed = t.plan.counters[i].overflowed || seen[i]
	}
}

// Totals reads the counters, which works after the thread's end too. It leaves each row's Thread to the caller.
func (t *Thread) Totals() profile.ThreadCounts {
	for i := range t.batches {
		b := &t.batches[i]
		if r, err := readGroup(b.fds[0], len(b.fds)); err == nil {
			b.last = r
		}
	}
	return t.scaled()
}

// scaled makes up for the time in which a batch waited for its turn on the counters.
func (t *Thread) scaled() (totals profile.ThreadCounts) {
	// A hybrid's counters are enabled on the other kind of core too, and must not make up for that time.
	onPMU := map[string]time.Duration{}
	for _, b := range t.batches {
		if b.pinned {
			onPMU[t.plan.counters[b.counters[0]].PMU] = b.last.running
		}
	}
	t.plan.mutex.Lock()
	defer t.plan.mutex.Unlock()
	for _, b := range t.batches {
		for i, value := range b.last.values {
			c, running := &t.plan.counters[b.counters[i]], b.last.running
			whole, pinned := onPMU[c.PMU]
			if !pinned {
				whole = b.last.enabled
			}
			if running == 0 {
				c.starved = c.starved || whole > 100*time.Millisecond
				continue
			}
			c.scheduled = true
			c.proven = c.proven || value > 0
			// The clocks count in the kernel too, where they do not overflow.
			c.shouldHaveOverflowed = c.shouldHaveOverflowed || t.rings != nil && c.PMU != softwarePMU && value > 8*cmp.Or(c.period, cyclePeriod)
			whole = max(whole, running)
			totals = append(totals, profile.ThreadCount{
				Counter: b.counters[i], Count: uint64(float64(value) * (float64(whole) / float64(running))), Time: whole, Running: running,
			})
		}
	}
	return totals
}
