package replay

import (
	"encoding/binary"

	"github.com/gprof-mpi/gprof-mpi/pmu/x86"
)

// likeness says how well the machine's state agrees with a snapshot. Values that it does not know are not compared.
type likeness uint8

const (
	unlike likeness = iota
	alike           // what differs could come from the thread's memory having moved on
	equal
)

// word is a register, or else a word of the stack, with its value in the second snapshot and how far that is from the first's.
type word struct{ place, value, moved uint64 }

func distance(a, b uint64) uint64 { return min(a-b, b-a) }

const registers = 16

// target compares a machine with the second snapshot.
type target struct {
	machine *x86.Machine
	// changed starts with the one that differed last.
	changed, unchanged []word
	// likeness is that at the last arrival, which is at least least.
	likeness, least likeness
	wasAlike        bool
}

func newTarget(m *x86.Machine, first, second *x86.State) *target {
	t := &target{machine: m, least: alike}
	add := func(place, value, before uint64) {
		if w := (word{place, value, distance(value, before)}); w.moved > 0 {
			t.changed = append(t.changed, w)
		} else {
			t.unchanged = append(t.unchanged, w)
		}
	}
	for i, value := range second.Registers {
		add(uint64(i), value, first.Registers[i])
	}
	for at := 0; at+8 <= len(second.Stack); at += 8 {
		place, value := second.StackStart+uint64(at), binary.LittleEndian.Uint64(second.Stack[at:])
		before := value
		if at := place - first.StackStart; len(first.Stack) >= 8 && at <= uint64(len(first.Stack)-8) {
			before = binary.LittleEndian.Uint64(first.Stack[at:])
		}
		if place >= registers {
			add(place, value, before)
		}
	}
	return t
}

func (t *target) read(w *word) (uint64, x86.Trust) {
	if w.place < registers {
		return t.machine.Register(int(w.place))
	}
	return t.machine.StackWord(w.place)
}

// arrived is called at each visit of the snapshot's instruction, which in a tight loop is every few steps.
func (t *target) arrived() bool {
	// Branches on data that has changed make a count of hits come out a little wrong, and may bring the machine to this
	// instruction only a few rounds away. That is allowed for if something that moves faster, such as the loop's index, is nearly right.
	const leastCount, largestCount, nearly = 16, 1 << 24, 200
	var fastestRight, fastestWrong uint64
	t.likeness = equal
	for i := range t.changed {
		w := &t.changed[i]
		switch value, trust := t.read(w); {
		case trust == x86.Unknown:
		case value == w.value:
			fastestRight = max(fastestRight, w.moved)
		case t.least == alike && trust == x86.Stale:
			t.likeness = alike
		case t.least == alike && w.moved < largestCount && distance(value, w.value) <= w.moved/nearly:
			t.likeness, fastestRight = alike, max(fastestRight, w.moved)
		case t.least == alike && w.moved >= leastCount && w.moved < largestCount && distance(value, w.value) <= w.moved/4:
			t.likeness, fastestWrong = alike, max(fastestWrong, w.moved)
		default:
			t.changed[0], *w = *w, t.changed[0]
			return false
		}
	}
	if fastestWrong > 0 && fastestWrong >= fastestRight {
		return false
	}
	if t.likeness == alike && t.wasAlike { // the rest is long, and can only tell that the likeness has spread
		return true
	}
	for i := range t.unchanged {
		w := &t.unchanged[i]
		switch value, trust := t.read(w); {
		case trust == x86.Unknown || value == w.value:
		case t.least == alike && trust == x86.Stale:
			t.likeness = alike
		default:
			t.unchanged[0], *w = *w, t.unchanged[0]
			return false
		}
	}
	t.wasAlike = t.wasAlike || t.likeness == alike
	return true
}
