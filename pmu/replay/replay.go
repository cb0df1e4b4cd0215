// Package replay finds out what hot loops do and how fast, without hardware counters.
//
// A thread is stopped twice, some tens of microseconds apart. An emulator runs from the first
// snapshot until it equals the second, and so counts what the processor did in that time.
// docs/internals/kernels.md describes the method and its limits.
package replay

import (
	"cmp"
	"io"
	"time"

	"github.com/gprof-mpi/gprof-mpi/pmu/x86"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Exchange is how a process hands over its pairs.
type Exchange interface {
	// Ask tells the process which pairs to take from now on.
	Ask(Plan)
	// Take returns the pair that is ready, or nil, and makes room for the next. It also returns
	// what all pairs so far have cost the process.
	Take() (pair *Pair, stalled time.Duration)
}

// Pair is two snapshots of a thread that ran for Time in between.
type Pair struct {
	First, Second *x86.State
	Time          time.Duration
	Region        int
	Unloads       uint32
	Pages         []Page
}

const (
	// maxStepsPerNanosecond is the most instructions that a thread is believed to run in a nanosecond.
	// usualStepsPerNanosecond is what most do.
	maxStepsPerNanosecond, usualStepsPerNanosecond = 24, 4
	// The first timedSteps go through the model of the pipeline, which is slow.
	timedSteps = 8 << 10
	chunkSteps = 4 << 10
	// minUsefulSteps says something about a loop even if their time is not known.
	minUsefulSteps = 4 << 10
	// After so many restarts for single values, all are worked out.
	maxRestarts = 24
)

// attempt is one pair's replay.
type attempt struct {
	*Pair
	machine *x86.Machine
	memory  io.ReaderAt
	wants   *x86.Wants
	// start and end bound the function whose instructions count.
	start, end uint64
	// expected is the steps of the function's fastest pair so far, or 0, and thorough asks for
	// more proof that the thread was not in the same state twice.
	expected uint64
	thorough bool
	// failed says that the function's last replay did, perhaps for not going far enough.
	failed    bool
	outOfTime func() bool // reports whether the time for it is up

	cycles float64 // for each instruction
	marks  []linesAtStep
}

// linesAtStep notes how many different lines had been touched after so many steps.
type linesAtStep struct{ steps, lines uint64 }

// outcome is what an attempt has found. Its Time is 0 if it never came to the second snapshot.
type outcome struct {
	profile.Replay
	// elsewhere holds the instructions outside the function, and extents the addresses that its own traverse.
	elsewhere []executed
	extents   []extent
	// reachesNewData says that it still touched new cache lines at its end.
	reachesNewData bool
	// tryShorterPair says that a shorter pair might have worked, and repeats that the second state came twice.
	tryShorterPair, repeats bool
}

type executed struct{ address, count uint64 }

// run returns nil if nothing could be learnt.
func (a *attempt) run() *outcome {
	for restarts := 0; !a.outOfTime(); restarts++ {
		if restarts == maxRestarts {
			a.wants.All()
		}
		if found, stop := a.search(); stop != x86.Wanting {
			return found
		}
	}
	return nil
}

// search runs from the first snapshot to the second, and somewhat beyond.
func (a *attempt) search() (found *outcome, stop x86.Stop) {
	m := a.machine
	m.Start(a.First, a.memory, a.wants)
	m.RepeatPhase = a.Second.Registers[x86.RCX]
	a.marks = a.marks[:0]
	goal, t := m.At(a.Second.PC), newTarget(m, a.First, a.Second)
	limit := uint64(a.Time) * maxStepsPerNanosecond
	if a.expected > 0 && !a.failed {
		limit = min(limit, 2*a.expected)
	}
	var best match
	var at, last uint64 // the first and the last step with that match
	for m.Steps < limit && stop != x86.Stuck && !a.outOfTime() {
		if m.Steps == 0 {
			a.cycles, stop = m.Time(timedSteps, goal, t.arrived)
		} else {
			stop = m.Run(min(chunkSteps, limit-m.Steps), goal, t.arrived)
		}
		a.marks = append(a.marks, linesAtStep{m.Steps, m.Lines})
		switch {
		case stop == x86.Wanting && best == exactMatch: // it is only looking further
			return found, x86.Stuck
		case stop == x86.Wanting:
			return nil, stop
		case stop != x86.Arrived || t.match < best:
		case t.match > best:
			best = t.match
			at = m.Steps
			last = m.Steps
			found = a.tally()
			found.Time = a.Time
			limit = at + a.lookAhead(at, best)
		case best == exactMatch:
			found.Time, found.repeats, found.tryShorterPair = 0, true, true
			return found, stop
		default:
			last = m.Steps
			if last-at > at/10 {
				t.required = exactMatch
				limit = uint64(a.Time) * maxStepsPerNanosecond
			}
		}
	}
	// Values from memory that has changed may keep the states apart. If the others
	// agree at one place only, with a long way looked at, that is the place.
	if best == exactMatch || best == nearMatch && last-at <= at/10 && (m.Steps >= 2*at || a.fillsItsTime(at)) {
		return found, stop
	}
	if m.Steps < minUsefulSteps {
		return &outcome{tryShorterPair: true}, stop
	}
	found = a.tally()
	found.tryShorterPair = stop == x86.Stuck
	return found, stop
}

// fillsItsTime reports whether so many steps would take even a fast core most of the pair's time, so that its end cannot be much later.
func (a *attempt) fillsItsTime(steps uint64) bool {
	const cyclesInANanosecond = 2
	return float64(steps)*a.cycles >= cyclesInANanosecond*float64(a.Time)
}

// lookAhead returns how far to look past the step at which the snapshot seems to be reached. A loop
// whose repetitions leave no trace in registers or stack comes to the same state again and again.
func (a *attempt) lookAhead(at uint64, quality match) uint64 {
	switch {
	case a.fillsItsTime(at):
		return min(at/8, chunkSteps)
	case quality == nearMatch:
		return max(at, cmp.Or(a.expected, uint64(a.Time)*usualStepsPerNanosecond))
	case at < a.expected/2:
		return a.expected
	case a.thorough:
		return max(at, a.expected, chunkSteps)
	}
	return min(at/8, chunkSteps)
}

// tally adds up what has run so far.
func (a *attempt) tally() *outcome {
	m, o := a.machine, &outcome{}
	for in := range m.Instructions {
		if in.Address < a.start || in.Address >= a.end {
			o.Elsewhere += in.Count
			o.elsewhere = append(o.elsewhere, executed{in.Address, in.Count})
			continue
		}
		in.Work.AddTo(&o.Mix, in.Count)
		o.Accesses += in.Accesses
		o.Irregular += in.Irregular
		o.Bytes += in.Bytes
		o.Reused.Streamed += in.Reused.Streamed
		o.Reused.Scattered += in.Reused.Scattered
		o.Fresh.Streamed += in.Fresh.Streamed
		o.Fresh.Scattered += in.Fresh.Scattered
		if e, traverses := extentOf(in); traverses {
			o.extents = append(o.extents, e)
		}
	}
	o.Cycles = uint64(a.cycles * float64(o.Mix.Instructions))
	o.Touched = m.Lines * lineSize

	// At first every line is new. Only the rate at which they still come in the second half is the loop's own.
	steady := 1.0
	if half := a.marks[(len(a.marks)-1)/2]; m.Steps-half.steps >= m.Steps/4 && m.Steps > half.steps && m.Lines > 0 {
		steady = min(float64(m.Lines-half.lines)/float64(m.Steps-half.steps)*float64(m.Steps)/float64(m.Lines), 1)
	}
	moveToReused := func(fresh, reused *uint64) {
		known := uint64(float64(*fresh) * (1 - steady))
		*fresh -= known
		*reused += known
	}
	moveToReused(&o.Fresh.Streamed, &o.Reused.Streamed)
	moveToReused(&o.Fresh.Scattered, &o.Reused.Scattered)
	o.reachesNewData = steady > 0.5
	return o
}
