package replay

import (
	"encoding/binary"

	"github.com/gprof-mpi/gprof-mpi/internal/x86"
)

// likeness says how well the machine's state agrees with a snapshot. Values that it does not know are not compared.
type likeness uint8

const (
	unlike likeness = iota
	alike           // only values from the thread's live memory differ
	equal
)

// word is a register, or else a word of the stack.
type word struct{ place, value uint64 }

// target compares a machine with the second snapshot.
type target struct {
	machine *x86.Machine
	// words starts with those most likely to differ.
	words []word
	// likeness is that at the last arrival, which is at least least.
	likeness, least likeness
}

func newTarget(m *x86.Machine, first, second *x86.State) *target {
	t := &target{machine: m, least: alike}
	var unchanged []word
	add := func(w word, changed bool) {
		if changed {
			t.words = append(t.words, w)
		} else {
			unchanged = append(unchanged, w)
		}
	}
	for i, value := range second.Registers {
		add(word{uint64(i), value}, value != first.Registers[i])
	}
	for at := 0; at+8 <= len(second.Stack); at += 8 {
		w := word{second.StackStart + uint64(at), binary.LittleEndian.Uint64(second.Stack[at:])}
		before := w.place - first.StackStart
		add(w, len(first.Stack) < 8 || before > uint64(len(first.Stack)-8) || binary.LittleEndian.Uint64(first.Stack[before:]) != w.value)
	}
	t.words = append(t.words, unchanged...)
	return t
}

// arrived is called at each visit of the snapshot's instruction, which in a tight loop is every few steps.
func (t *target) arrived() bool {
	t.likeness = equal
	for i, w := range t.words {
		value, trust := t.machine.Register(int(w.place))
		if w.place >= 16 {
			value, trust = t.machine.StackWord(w.place)
		}
		switch {
		case value == w.value || trust == x86.Unknown:
		case trust == x86.Stale && t.least == alike:
			t.likeness = alike
		default:
			t.words[0], t.words[i] = w, t.words[0]
			return false
		}
	}
	return true
}
