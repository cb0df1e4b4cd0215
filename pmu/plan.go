//go:build linux

// Package pmu counts performance events on the threads of other processes of
// the same user, and says at which addresses they happened.
//
// It counts in user mode only, which perf_event_paranoid=2 allows. A counted
// thread holds no descriptor and gets no signal. Each event overflows by itself,
// and the events since its last overflow go to the address at which it does.
package pmu

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/pmu/papi"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const softwarePMU = "software"

// counter is an event, and what has been learnt of it.
type counter struct {
	event
	proven               bool // it, or one of its kind, has counted something
	starved              bool // a thread ran for a while, and it did not
	scheduled            bool
	overflowed           bool
	shouldHaveOverflowed bool // it has counted several periods
}

// batch is counters of one PMU that are opened as a group.
type batch struct {
	counters []int
	// pinned marks the cycles of a hybrid's PMU. They always run, so their time is the thread's time on that PMU.
	pinned bool
}

// Plan is the events that work on this machine, in groups that fit its counters. It is safe for concurrent use.
type Plan struct {
	set, problem string
	hybrid       bool
	batches      []batch

	mutex    sync.Mutex // guards what is learnt of the counters
	counters []counter
}

// defaultPlan is the plan without requested events. Where there is no PMU it costs one system call.
var defaultPlan = sync.OnceValue(func() *Plan {
	fd, err := genericEvents["cycles"].open(0, -1, unix.PerfBitDisabled, false)
	if isNoSuchEvent(err) {
		return &Plan{problem: "this machine has no hardware counters; " + noVirtualPMU}
	} else if err != nil {
		return &Plan{problem: explainOpenError(err)}
	}
	unix.Close(fd)
	return planFor(modelOf(thisProcessor()), corePMUs(), tryGroup)
})

func planFor(m model, cores []corePMU, try trial) *Plan {
	p := &Plan{set: m.name, hybrid: len(cores) > 1}
	for _, c := range cores {
		first := len(p.counters)
		for _, g := range m.setFor(c.name) {
			var b batch
			for _, e := range g {
				b.counters = append(b.counters, len(p.counters))
				p.counters = append(p.counters, counter{event: c.onThisPMU(e, p.hybrid)})
			}
			if p.hybrid && b.counters[0] == first {
				p.addFitting(batch{b.counters[:1], true}, c, try)
				b.counters = b.counters[1:]
			}
			p.addFitting(b, c, try)
		}
		dropDependents(p.counters[first:])
	}
	for i := range p.batches {
		b := &p.batches[i]
		b.counters = slices.DeleteFunc(slices.Clone(b.counters), func(i int) bool { return p.counters[i].Problem != "" })
	}
	p.batches = slices.DeleteFunc(p.batches, func(b batch) bool { return len(b.counters) == 0 })
	if len(p.batches) == 0 {
		p.problem = p.counters[0].Problem
		p.counters = nil
	}
	return p
}

// dropDependents gives up the counters of one PMU that depend on one that failed.
func dropDependents(counters []counter) {
	for _, failed := range counters {
		for i := range counters {
			if c := &counters[i]; c.Problem == "" && (failed.Role == profile.RoleCycles || failed.provesFlops && failed.Role == c.Role) {
				c.Problem = failed.Problem
			}
		}
	}
}

// NewPlan finds out what can be counted: the events for this processor, and those of a list as for CheckEvents.
// The plan is usable even with an error, which says what is wrong with the list.
func NewPlan(requested string) (*Plan, error) {
	if requested == "" { // then sysfs need not be read
		return defaultPlan().with("", nil, nil)
	}
	return defaultPlan().with(requested, corePMUs(), tryGroup)
}

// with returns a copy of the plan that has more events.
func (p *Plan) with(requested string, cores []corePMU, try trial) (*Plan, error) {
	q := &Plan{set: p.set, problem: p.problem, hybrid: p.hybrid, batches: slices.Clone(p.batches), counters: slices.Clone(p.counters)}
	var listErr error
	for n, name := range splitNames(requested) {
		if q.request(name) || q.requestSum(name) {
			continue
		}
		events, err := resolve(name, cores)
		if n >= maxRequestedEvents {
			events, err = nil, errors.New("too many events are named; name fewer")
		}
		if events == nil {
			problem := "it is an event of another processor"
			switch {
			case err != nil:
				problem, listErr = err.Error(), err
			case q.problem != "":
				problem = q.problem
			case papi.IsPreset(name):
				problem = "this processor has no events that tell it"
			}
			events = []event{{Counter: profile.Counter{Name: name, Problem: problem}}}
		}
		for _, e := range events {
			e.Requested = true
			if e.Problem == "" && e.PMU != softwarePMU {
				e.Problem = q.problem
			}
			q.counters = append(q.counters, counter{event: e})
			if e.Problem == "" {
				var on corePMU
				if i := slices.IndexFunc(cores, func(c corePMU) bool { return c.name == e.PMU }); i >= 0 {
					on = cores[i]
				}
				q.addFitting(batch{counters: []int{len(q.counters) - 1}}, on, try)
			}
		}
		if n >= maxRequestedEvents {
			break
		}
	}
	return q, listErr
}

// request marks the counters of a name, and reports whether there are any.
func (p *Plan) request(name string) (found bool) {
	for i := range p.counters {
		if c := &p.counters[i]; strings.EqualFold(c.Name, name) {
			c.Requested = true
			found = true
		}
	}
	return found
}

func (p *Plan) eventsOf(b batch) (events []event) {
	for _, i := range b.counters {
		events = append(events, p.counters[i].event)
	}
	return events
}

// Empty reports whether nothing can be counted.
func (p *Plan) Empty() bool { return len(p.batches) == 0 }

// Describe lists the counters, in the order of their indexes. A counter that has yet to count
// anything is unavailable, unless one of its kind has: its 0 could not be believed.
func (p *Plan) Describe() *profile.Counting {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	d := &profile.Counting{Set: p.set, Problem: p.problem}
	for _, c := range p.counters {
		switch {
		case c.Problem != "":
		case c.starved && !c.scheduled:
			c.Problem = neverScheduled
		case !slices.ContainsFunc(p.counters, c.provenBy):
			c.Problem = "it opens but has counted nothing, so it may not work here"
		}
		c.TotalsOnly = c.TotalsOnly || c.shouldHaveOverflowed && !c.overflowed
		d.Counters = append(d.Counters, c.Counter)
	}
	return d
}

// provenBy reports whether the other counter shows that this one works. Events of one role
// that differ in their masks are one piece of hardware, and so are those of arithmetic.
func (c counter) provenBy(other counter) bool {
	if !other.proven || other.PMU != c.PMU {
		return false
	}
	return other.kind == c.kind && other.config == c.config ||
		c.Role != "" && other.Role == c.Role && (other.provesFlops || byte(other.config[0]) == byte(c.config[0]))
}
