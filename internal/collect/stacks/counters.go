package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/pmu"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// After so many threads, a program is one that starts them all the time. Later ones
// do not wake the collector, are counted only if a drain finds them alive, and share one total.
const maxAnnouncedThreads = 256

// countedThread is a thread that counting was tried on.
type countedThread struct {
	tid      int                  // as the process knows it
	index    int                  // in Process.Threads, or profile.Folded
	counters *pmu.Thread          // nil if that failed
	final    profile.ThreadCounts // once it has ended
	// justStarted says that the time samples now being drained were taken before it was counted.
	justStarted bool
}

// counting is the performance counters of a Sampler, whose mutex guards it.
type counting struct {
	plan    *pmu.Plan
	live    map[int]*countedThread // by tid
	tids    []int                  // by index
	started int
	ended   []*countedThread
	folded  map[int]profile.ThreadCount // by counter
	code    codeCounts
	summary profile.Counts // its losses are those of the threads that have ended
}

// Count makes the sampler count a plan's events too. The main thread is counted from now on.
func (s *Sampler) Count(plan *pmu.Plan) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.counting = &counting{plan: plan, live: map[int]*countedThread{}, folded: map[int]profile.ThreadCount{}, code: newCodeCounts()}
	if !plan.Empty() {
		_ = s.recording.AnnounceThreads(true) // else they are found at the next drain
		s.findThreads()
		for _, t := range s.counting.live {
			t.justStarted = false
		}
	}
}

func (c *counting) active() bool { return c != nil && !c.plan.Empty() }

// findThreads starts counting on the threads that are new.
func (s *Sampler) findThreads() {
	c := s.counting
	if !c.active() {
		return
	}
	pid, tids, err := s.recording.OwnThreads()
	if err != nil {
		return
	}
	start := func(tid, index int) {
		if c.live[tid] == nil {
			c.live[tid] = &countedThread{tid: tid, counters: c.open(s.space.pid, pid, tid), justStarted: true}
			c.started++
			if c.started == maxAnnouncedThreads {
				_ = s.recording.AnnounceThreads(false) // else we are only woken more often
			}
		}
		c.live[tid].index = index
	}
	if c.started == 0 {
		start(pid, profile.Folded) // it has no record yet
	}
	for index, tid := range tids {
		if tid != 0 {
			start(tid, index)
		}
	}
	c.tids = tids
}

// open takes a thread of the process pid, which knows itself as ownPID.
func (c *counting) open(pid, ownPID, tid int) *pmu.Thread {
	task, found := taskOf(pid, ownPID, tid)
	if !found {
		return nil
	}
	t, err := c.plan.Open(task, task == pid)
	switch {
	case errors.Is(err, os.ErrProcessDone):
	case err != nil:
		c.summary.Problem = err.Error()
	case t.TotalsOnly():
		c.summary.Problem = "there is too little locked memory to place counts in functions; raise `ulimit -l`"
	}
	return t
}

// taskOf translates a thread's ID from the process's namespace into ours. It never names another process's thread.
func taskOf(pid, ownPID, tid int) (int, bool) {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	if pid == ownPID {
		_, err := os.Stat(folder + strconv.Itoa(tid))
		return tid, err == nil
	}
	tasks, _ := os.ReadDir(folder)
	for _, task := range tasks {
		status, _ := os.ReadFile(folder + task.Name() + "/status")
		_, ids, _ := strings.Cut(string(status), "\nNSpid:")
		ids, _, _ = strings.Cut(ids, "\n")
		if strings.HasSuffix(ids, "\t"+strconv.Itoa(tid)) {
			ours, err := strconv.Atoi(task.Name())
			return ours, err == nil
		}
	}
	return 0, false
}

// countSample notes where a time sample fell. It follows walk.
func (s *Sampler) countSample(sample *intercept.Sample) {
	c := s.counting
	if !c.active() {
		return
	}
	var t *countedThread
	for _, candidate := range c.live {
		// A record that is used again has left no sample of its last thread.
		if candidate.index == sample.Thread && (t == nil || t.justStarted) {
			t = candidate
		}
	}
	switch {
	case t == nil || t.justStarted || t.counters == nil || t.counters.TotalsOnly():
	case sample.Function != profile.None:
		c.code.addTime(s.codeAddressOf(sample.PC), sample.CPU, true)
	case len(s.stack) > 0 && (s.stack[0].module == nil || s.stack[0].module.script == nil): // an overflow does not tell a Python frame
		c.code.addTime(s.stack[0], sample.CPU, false)
	}
}

func (s *Sampler) codeAddressOf(address uint64) codeAddress {
	mapping := s.space.findOrRefresh(address)
	if mapping == nil || mapping.module == nil {
		return codeAddress{}
	}
	return codeAddress{mapping.module, address - mapping.bias}
}

// drainCounters reads the overflows, and lets go of the threads that have ended.
func (s *Sampler) drainCounters() {
	c := s.counting
	if !c.active() {
		return
	}
	for tid, t := range c.live {
		t.justStarted = false
		if t.counters != nil {
			t.counters.Drain(func(counter int, address uint64, count float64) {
				if !c.code.addOverflow(s.codeAddressOf(address), counter, count) {
					c.summary.Lost++
				}
			})
		}
		if t.index >= 0 && (t.index >= len(c.tids) || c.tids[t.index] != tid) {
			c.retire(t)
			delete(c.live, tid)
		}
	}
}

func (c *counting) retire(t *countedThread) {
	if t.counters == nil {
		return
	}
	addLosses(&c.summary, t.counters)
	t.final = t.counters.Totals()
	if len(c.ended) < maxAnnouncedThreads {
		c.ended = append(c.ended, t)
	} else {
		fold(c.folded, t.final)
	}
	t.counters.Close()
}

func addLosses(to *profile.Counts, t *pmu.Thread) {
	lost, throttled := t.Losses()
	to.Lost += lost
	to.Throttled += throttled
}

func fold(into map[int]profile.ThreadCount, totals profile.ThreadCounts) {
	for _, c := range totals {
		sum := into[c.Counter]
		into[c.Counter] = profile.ThreadCount{
			Thread: profile.Folded, Counter: c.Counter, Count: sum.Count + c.Count, Time: sum.Time + c.Time, Running: sum.Running + c.Running,
		}
	}
}

func (c *counting) stop() {
	if c == nil {
		return
	}
	for _, t := range c.live {
		c.retire(t)
	}
	clear(c.live)
}

// fillCounts gives p its counts, and its node their meaning.
func (s *Sampler) fillCounts(p *profile.Process, tables *intercept.Tables) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := s.counting
	if c.active() {
		// Reading a file's names can take seconds, in which the rings must still be drained.
		unnamed := c.code.addressesToName()
		s.mutex.Unlock()
		names := namesOf(unnamed)
		s.mutex.Lock()
		c.code.applyNames(names)
		p.Counts = c.totals(p.Threads)
		p.Counts.Code = c.code.rows(tables)
	}
	if c != nil {
		tables.Node.Counting = c.plan.Describe()
	}
}

func (c *counting) totals(threads []profile.Thread) *profile.Counts {
	counts, folded := c.summary, maps.Clone(c.folded)
	add := func(t *countedThread, totals profile.ThreadCounts) {
		if t.index < 0 || t.index >= len(threads) || threads[t.index].TID != t.tid {
			fold(folded, totals)
			return
		}
		for _, total := range totals {
			total.Thread = t.index
			counts.Threads = append(counts.Threads, total)
		}
	}
	for _, t := range c.ended {
		add(t, t.final)
	}
	for _, t := range c.live {
		if t.counters != nil {
			add(t, t.counters.Totals())
			addLosses(&counts, t.counters)
		}
	}
	counts.Threads = slices.AppendSeq(counts.Threads, maps.Values(folded))
	slices.SortFunc(counts.Threads, func(a, b profile.ThreadCount) int {
		return cmp.Or(cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Counter, b.Counter))
	})
	return &counts
}
