package unwind

import "runtime"

// Memory gives the words of a stack.
type Memory interface {
	Word(address uint64) (value uint64, ok bool)
}

// The stack pointer's DWARF number, and the bits of a return address that are
// not a signature. Stacks are unwound on the machine that they come from.
var stackPointer, addressMask = func() (uint8, uint64) {
	if runtime.GOARCH == "arm64" {
		return 31, 1<<48 - 1
	}
	return 7, 1<<64 - 1
}()

// Frame is the state of one function on a stack.
type Frame struct {
	pc        uint64
	registers [columns]uint64
	known     uint32
	// interrupted says that pc is the next instruction, and not a return address.
	interrupted bool
}

// Innermost returns the frame of an interrupted thread, given its registers by DWARF number.
func Innermost(pc uint64, registers [columns]uint64) Frame {
	f := Frame{pc, registers, 1<<columns - 1, true}
	if runtime.GOARCH == "amd64" {
		f.registers[16] = pc // the rules of a PLT look at it
	}
	return f
}

// Asleep returns the frame of a thread in a system call, of which the kernel tells only these two.
func Asleep(pc, sp uint64) Frame {
	f := Frame{pc: pc, known: 1 << stackPointer, interrupted: true}
	f.registers[stackPointer] = sp
	return f
}

// Address returns an address within the instruction that the frame is executing.
// A return address may already belong to the next line, or the next function.
func (f *Frame) Address() uint64 {
	if f.interrupted {
		return f.pc
	}
	return f.pc - 1
}

// SP returns the frame's stack pointer.
func (f *Frame) SP() uint64 { return f.registers[stackPointer] }

func (f *Frame) register(n uint8) (uint64, bool) {
	if n >= columns || f.known>>n&1 == 0 {
		return 0, false
	}
	return f.registers[n], true
}

// Outcome is the result of a Step.
type Outcome int

// The outcomes.
const (
	Stuck  Outcome = iota // the caller cannot be known
	Moved                 // the frame is now the caller's
	AtRoot                // the frame is the thread's entry
)

// Step turns a frame into its caller's. The table's file is loaded at bias.
func (t *Table) Step(f *Frame, bias uint64, memory Memory) Outcome {
	r := t.rowAt(f.Address() - bias)
	if r == nil {
		return Stuck
	}
	cfa, ok := f.value(r.cfa, 0, memory)
	if !ok {
		return Stuck
	}
	caller := *f
	caller.registers[stackPointer] = cfa
	for i, rule := range r.changed {
		column := r.column[i]
		if rule.kind == undefined && uint64(column) == r.cie.returnRegister {
			return AtRoot
		}
		caller.known |= 1 << column
		caller.registers[column], ok = f.value(rule, cfa, memory)
		if !ok {
			caller.known &^= 1 << column
		}
	}
	caller.pc, ok = caller.register(uint8(r.cie.returnRegister))
	caller.pc &= addressMask
	caller.interrupted = r.cie.signal
	// A walk must climb, except that a leaf function on arm64 has no frame.
	if climbs := caller.SP() > f.SP() || caller.SP() == f.SP() && f.interrupted && caller.pc != f.pc; !ok || !climbs {
		return Stuck
	}
	*f = caller
	return Moved
}

// StepOutOfInit is Step for a caller in a file's _init, which has no unwind rules. On both processors, that
// makes its calls with two words on the stack, of which the second is its return address.
func (f *Frame) StepOutOfInit(memory Memory) Outcome {
	const framePointerOfArm64 = 29
	pc, ok := memory.Word(f.SP() + 8)
	if !ok || f.interrupted {
		return Stuck
	}
	if runtime.GOARCH == "arm64" {
		f.registers[framePointerOfArm64], _ = memory.Word(f.SP())
	}
	f.pc = pc & addressMask
	f.registers[stackPointer] += 16
	return Moved
}

func (f *Frame) value(r rule, cfa uint64, memory Memory) (uint64, bool) {
	switch r.kind {
	case atOffset:
		return memory.Word(cfa + r.value)
	case isOffset:
		return cfa + r.value, true
	case inRegister:
		value, ok := f.register(r.register)
		return value + r.value, ok
	case isExpression:
		return f.evaluate(r.expression, memory, cfa)
	case atExpression:
		if address, ok := f.evaluate(r.expression, memory, cfa); ok {
			return memory.Word(address)
		}
	case unchanged, undefined:
	}
	return 0, false
}
