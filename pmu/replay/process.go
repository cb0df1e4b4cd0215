package replay

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
	"github.com/gprof-mpi/gprof-mpi/pmu/x86"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Process is one process's part in a Node.
type Process struct {
	node    *Node
	pid     int
	memory  *os.File
	trigger Trigger
	stalled time.Duration
	pages   []uint64
	// replan is called when the plan may have changed.
	replan func()
	// These two belong to the replay in progress.
	sets     map[*function]workingSet
	changing changingPages
}

// Join adds a process, and takes over the descriptor of its memory, which may be nil.
// Mode is the process's value of settings.Replay. Replan is called after each replay.
func (n *Node) Join(pid int, memory *os.File, mode string, replan func()) *Process {
	p := &Process{node: n, pid: pid, memory: memory, replan: replan, sets: map[*function]workingSet{}, changing: changingPages{}}
	trigger, problem := chooseTrigger(mode, memory != nil)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	p.trigger = trigger
	n.threads++
	if problem != "" {
		n.problem = problem
	}
	return p
}

// Leave closes the process's memory, if there is any.
func (p *Process) Leave() { p.memory.Close() }

// Count adds a sample at an address of a function. That is zero if it fell in MPI, or in code without bounds.
func (p *Process) Count(in Function, address uint64, cpu time.Duration) {
	n := p.node
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.used += cpu
	if in.File == nil {
		return
	}
	if n.functions[in] == nil && len(n.functions) < maxFunctions {
		n.functions[in] = &function{Function: in, pairLength: firstLength}
	}
	if f := n.functions[in]; f != nil {
		piece := &f.pieces[(address-f.Start)/((f.End-f.Start)/uint64(len(f.pieces))+1)%uint64(len(f.pieces))]
		f.cpu += cpu
		piece.cpu += cpu
		piece.lastAt = f.cpu
	}
	n.computing += cpu
}

// Locator gives the function at an address of a process, and the address at which its file's 0 lies.
type Locator func(address uint64) (f Function, bias uint64)

// Offer notes what pairs have cost the process so far. If pair is not nil, starts in the given
// function and is wanted, it is replayed in the background, where locate is called.
func (p *Process) Offer(stalled time.Duration, pair *Pair, in Function, bias uint64, locate Locator) {
	n := p.node
	n.mutex.Lock()
	defer n.mutex.Unlock()
	stall := max(stalled-p.stalled, 0)
	n.stalls += stall
	p.stalled += stall
	f := n.functions[in]
	if pair == nil || f == nil || n.replaying || p.trigger == Never || !n.isHot(f) || f.replayedLately() || n.exhausted() {
		return
	}
	if !slices.Contains(n.hot, f) && len(n.hot) < maxHotFunctions {
		n.hot = append(n.hot, f)
	}
	if f.wants == nil {
		f.wants = new(x86.Wants)
		n.replayed = append(n.replayed, f)
	}
	if n.decodedIn != p || n.decodedAt != pair.Unloads {
		n.machine.Forget()
		n.decodedIn, n.decodedAt = p, pair.Unloads
	}
	a := &attempt{
		Pair: pair, machine: n.machine, wants: f.wants, start: f.Start + bias, end: f.End + bias,
		expected: uint64(f.fastestRate * float64(pair.Time)), failed: f.failed, thorough: f.repeats || f.successes < thoroughReplays,
	}
	// A replay stands for the function's time since the last one, less what other loops of it may have taken.
	weight := min(f.cpu-f.replayedAt, 2*n.interval(f))
	n.replaying = true
	f.replayedAt = f.cpu
	go p.replay(a, f, weight, stall, locate)
}

// replayedLately turns away the extra pairs that processes take before they have the latest plan.
func (f *function) replayedLately() bool {
	return len(f.timed) >= firstReplays && f.cpu-f.replayedAt < f.recentCPU()/intervalDivisor/4
}

// cpuTime is that of the calling thread.
func cpuTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // the clock exists
	return time.Duration(t.Nano())
}

func (p *Process) replay(a *attempt, f *function, weight, stall time.Duration, locate Locator) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := cpuTime()
	o, others, problem := p.attempt(a, f, began, locate)
	var pages []uint64
	if a.memory != nil {
		pages = p.changing.add(a.machine, a.memory)
	}
	cost := cpuTime() - began

	n := p.node
	defer p.replan()
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.replaying = false
	n.cost += cost
	n.typicalCost = (2*cmp.Or(n.typicalCost, cost+stall) + cost + stall) / 3
	p.pages = pages
	if len(pages) > 0 {
		f.pagesKnownIn = p
	}
	f.cost += cost + stall
	if problem != "" {
		n.problem = problem
		n.decodedIn = nil
	}
	f.adjustPairLength(a.Pair, o)
	if o == nil || o.Mix.Instructions == 0 {
		return
	}
	r := &record{Replay: o.Replay, owner: p, address: a.First.PC - (a.start - f.Start)}
	r.Region, r.Weight = a.Region, weight
	for _, other := range others {
		if n.functions[other] != nil {
			r.others = append(r.others, n.functions[other])
		}
	}
	if r.Time > 0 {
		f.timed = append(f.timed, r)
		if len(f.timed) > maxTimedReplays {
			lightest := slices.MinFunc(f.timed, func(a, b *record) int { return cmp.Compare(a.Weight, b.Weight) })
			f.timed = slices.DeleteFunc(f.timed, func(r *record) bool { return r == lightest })
		}
	} else {
		f.untimed = append(f.untimed[max(len(f.untimed)+1-maxUntimedReplays, 0):], r)
	}
}

// attempt also returns the other functions that take a notable part in the stretch.
func (p *Process) attempt(a *attempt, f *function, began time.Duration, locate Locator) (o *outcome, others []Function, problem string) {
	defer func() { // the ranks' records matter more than any estimate
		if fault := recover(); fault != nil {
			o, problem = nil, fmt.Sprintf("gprof-mpi had a fault (%v); please report this", fault)
		}
	}()
	memory := parseMappings(procmaps.Read(p.pid), p.memory)
	a.memory = capturedMemory{a.Pages, memory}
	a.outOfTime = func() bool { return cpuTime()-began > longestReplay }
	a.machine.Clocks.Start, a.machine.Clocks.End = memory.vdso.start, memory.vdso.end
	if a.First.PC >= memory.vdso.start && a.First.PC < memory.vdso.end {
		return nil, nil, ""
	}
	o = a.run()
	if o == nil {
		return nil, nil, ""
	}
	if p.sets[f] == nil {
		p.sets[f] = workingSet{}
	}
	o.WorkingSet = p.sets[f].add(o, memory)
	counts := map[Function]uint64{}
	for _, v := range o.elsewhere {
		other, _ := locate(v.address)
		counts[other] += v.count
	}
	for other, count := range counts {
		if count >= (o.Mix.Instructions+o.Elsewhere)/50 {
			others = append(others, other)
		}
	}
	return o, others, ""
}

// Replays returns those of the process. It calls location for the index of each one's start.
func (p *Process) Replays(location func(file any, address uint64) int) (list []profile.Replay) {
	n := p.node
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, f := range n.replayed {
		for _, r := range slices.Concat(f.timed, f.untimed) {
			if r.owner != p {
				continue
			}
			all := f.cpu
			for _, other := range r.others {
				all += other.cpu
			}
			r.Location = location(f.File, r.address)
			r.Share = float32(float64(f.cpu) / float64(all))
			list = append(list, r.Replay)
		}
	}
	return list
}
