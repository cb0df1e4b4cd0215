package x86

import (
	"encoding/binary"
	"io"
)

// taint says how far a value can be trusted. A result's is the largest of its sources'.
// It fits a byte, but the larger of two words is found without a branch.
type taint uint32

const (
	exact taint = iota
	// stale values come from the thread's memory, which has moved on since the snapshot.
	stale
	// firstLoad and the values up to skippedVector say which load was left out. Loads share them, by a hash.
	firstLoad
	skippedVector taint = 254
	// lost values cannot be worked out.
	lost taint = 255
)

// Trust says how far a value can be relied on.
type Trust uint8

// The degrees.
const (
	Exact   = Trust(exact)
	Stale   = Trust(stale) // right, unless the memory that it came from has changed
	Unknown = Trust(firstLoad)
)

func (t taint) trust() Trust { return Trust(min(t, firstLoad)) }

// State is a snapshot of a thread.
type State struct {
	PC, Flags uint64
	// ThreadPointer is the base of the FS segment.
	ThreadPointer uint64
	Registers     [16]uint64
	Vectors       [16][32]byte
	StackStart    uint64
	Stack         []byte
}

// Wants is the set of values that a piece of code needs in order to find its way. The zero value is the empty set.
type Wants [256]bool

// All adds everything.
func (w *Wants) All() {
	for i := range w[:lost] {
		w[i] = true
	}
}

// Stop says why a Machine has stopped.
type Stop uint8

// The reasons.
const (
	Running Stop = iota // it has made the steps asked for
	Arrived
	// Wanting means that a value was needed which had been left out. It is among the Wants now, and the machine must start again.
	Wanting
	// Stuck means a system call, an instruction that is not known, or a branch on a value that is not.
	Stuck
)

// Machine executes one thread's instructions. It is not safe for concurrent use.
type Machine struct {
	r [32]uint64
	t [32]taint
	flags
	vt      [64]vectorTaint
	v       [loadedVector + 1]vector
	scratch vector

	now  *Inst
	stop Stop
	// Steps counts the instructions since Start.
	Steps uint64
	// address is that of the last memory operand, and blind says that it is not known.
	address       uint64
	blind         bool
	threadPointer uint64
	// RepeatPhase is a count at which a string instruction, which runs in pieces, must pause.
	RepeatPhase uint64
	// Clocks bounds the code through which the kernel tells the time.
	Clocks struct{ Start, End uint64 }

	wants *Wants
	code  map[uint64]*Inst
	memory
	caches
}

// New returns a machine for a process whose code does not change.
func New() *Machine { return &Machine{code: map[uint64]*Inst{}} }

// Forget makes a machine fit for another process, or for other code.
func (m *Machine) Forget() { clear(m.code) }

// Start takes a snapshot's state. The rest comes from source, whose offsets are addresses.
func (m *Machine) Start(s *State, source io.ReaderAt, wants *Wants) {
	const carry, parity, zeroFlag, sign, overflow = 1, 1 << 2, 1 << 6, 1 << 7, 1 << 11
	m.r, m.t, m.vt, m.wants, m.threadPointer, m.Steps, m.stop = [32]uint64{}, [32]taint{}, [64]vectorTaint{}, wants, s.ThreadPointer, 0, Running
	copy(m.r[:], s.Registers[:])
	m.setFlags(s.Flags&zeroFlag != 0, s.Flags&parity != 0, s.Flags&carry != 0, exact)
	if m.overflow = s.Flags&overflow != 0; s.Flags&sign != 0 {
		m.result = 1 << 63
	}
	for i := range zeroVector {
		if m.vt[i] = uniform(lost); i < len(s.Vectors) {
			copy(m.v[i][:], s.Vectors[i][:])
			m.vt[i] = vectorTaint{3: lost}
		}
	}
	m.reset(s, source)
	m.caches = caches{}
	for _, in := range m.code {
		in.Count, in.Stream = 0, Stream{}
	}
	m.now = m.At(s.PC)
}

// At returns the instruction at an address.
func (m *Machine) At(address uint64) *Inst {
	in := m.code[address]
	if in == nil && address >= m.Clocks.Start && address < m.Clocks.End {
		in = &Inst{Address: address, op: opClock, a: zero, b: zero}
		m.code[address] = in
	} else if in == nil {
		var code [MaxLength]byte
		if in = Decode(code[:m.readLive(address, code[:])], address); in == nil {
			return &Inst{Address: address}
		}
		m.code[address] = in
	}
	return in
}

// Instructions yields those that have run since Start.
func (m *Machine) Instructions(yield func(*Inst) bool) {
	for _, in := range m.code {
		if in.Count > 0 && !yield(in) {
			return
		}
	}
}

// Next returns the instruction that is about to run.
func (m *Machine) Next() *Inst { return m.now }

// Register returns an integer register.
func (m *Machine) Register(number int) (uint64, Trust) {
	return m.r[number&31], m.t[number&31].trust()
}

// need stops the machine unless a value is known.
func (m *Machine) need(t taint) bool {
	switch {
	case t < firstLoad:
		return true
	case t == lost || m.wants[uint8(t)]:
		m.stop = Stuck
	default:
		m.wants[uint8(t)], m.stop = true, Wanting
	}
	return false
}

func (m *Machine) set(in *Inst, value uint64, t taint) {
	d := in.d & 31
	if in.keep != 0 {
		t = max(t, m.t[d])
	}
	m.r[d], m.t[d] = m.r[d]&in.keep|value&in.mask, t
}

// Run executes at most so many instructions. Each time it comes to goal, it stops if arrived says so.
func (m *Machine) Run(limit uint64, goal *Inst, arrived func() bool) Stop {
	in := m.now
	for limit += m.Steps; m.Steps < limit && m.stop == Running; {
		if in.steps&before != 0 && !m.loadLocal(in) {
			if m.prepare(in); m.stop != Running {
				break
			}
		}
		next := in.next
		if in.op == opVector {
			if m.wants[skippedVector] {
				m.compute(in)
			} else {
				m.vt[in.d&63] = uniform(skippedVector)
			}
		} else if in.op < opRepeat {
			m.execute(in)
		} else if target := m.transfer(in); target != nil {
			next = target
		}
		if m.stop != Running {
			break
		}
		if in.steps&after != 0 {
			m.finish(in)
		}
		if next == nil {
			next = m.At(in.End)
			in.next = next
		}
		in.Count++
		m.Steps++
		if in = next; in == goal && arrived() {
			m.now = in
			return Arrived
		}
	}
	m.now = in
	return m.stop
}

// loadLocal does prepare's work more quickly for an integer in the frame, which is every other operand without optimisation.
func (m *Machine) loadLocal(in *Inst) bool {
	if !in.inFrame || m.t[in.base&31] >= firstLoad {
		return false
	}
	address := m.r[in.base&31] + in.displacement
	at, ok := m.stackOffset(address, 8)
	if !ok {
		return false
	}
	mask := ^uint64(0) >> ((64 - 8*in.bytes) & 63)
	if binary.LittleEndian.Uint64(m.stackTaints[at:])&mask != 0 {
		return false
	}
	m.address, m.blind, m.r[loaded], m.t[loaded] = address, false, binary.LittleEndian.Uint64(m.stack[at:])&mask, m.t[in.base&31]
	return true
}

func (m *Machine) prepare(in *Inst) {
	if in.steps&addresses != 0 {
		t := max(m.t[in.base&31], m.t[in.index&31])
		m.address = m.r[in.base&31] + m.r[in.index&31]*uint64(in.scale) + in.displacement
		if in.threadLocal {
			m.address += m.threadPointer
		}
		if m.blind = t >= firstLoad; m.blind {
			if t != lost {
				m.need(t)
			}
			m.t[loaded], m.vt[loadedVector] = lost, uniform(lost)
			return
		}
		// Without optimisation, RBP leads to the local variables.
		if !in.local && (in.base != RBP || in.index != zero || !m.onStack(m.address)) {
			// A base that was loaded and stays the same is just the array.
			moved := m.t[in.index&31]
			if base := m.r[in.base&31]; base != in.lastBase {
				moved, in.lastBase = t, base
			}
			m.observe(in, m.address, moved)
		}
		if in.steps&loads != 0 {
			m.r[loaded], m.t[loaded] = m.load(in, m.address, in.bytes)
			m.t[loaded] = max(m.t[loaded], t)
		} else if in.steps&loadsVector != 0 {
			m.loadVector(in)
		}
	}
	if in.steps&readsHighByte != 0 {
		m.r[highByte], m.t[highByte] = m.r[in.register]>>8, m.t[in.register]
	}
	if in.steps&readsInteger != 0 {
		m.v[loadedVector].put(0, 8, m.r[in.register]&(^uint64(0)>>in.shift))
		m.v[loadedVector].put(1, 8, 0)
		m.vt[loadedVector] = uniform(m.t[in.register])
	}
}

func (m *Machine) finish(in *Inst) {
	v, vt := &m.v[loadedVector], m.vt[loadedVector][0]
	switch {
	case in.steps&writesHighByte != 0:
		m.r[in.register] = m.r[in.register]&^0xff00 | m.r[highByte]&0xff<<8
		m.t[in.register] = max(m.t[in.register], m.t[highByte])
	case in.steps&writesInteger != 0:
		m.r[in.register], m.t[in.register] = v.get(0, 8)&in.mask, vt
	case in.steps&writesFlags != 0:
		m.setFlags(v[0] != 0, v[1] != 0, v[2] != 0, vt)
	case m.blind: // a store to who knows where is taken to hit nothing that matters
	case in.steps&stores != 0:
		m.store(m.address, in.bytes, m.r[loaded], m.t[loaded])
	default:
		m.write(m.address, v[:in.bytes], vt)
	}
}

// transfer returns where control goes, or nil if it goes straight on.
func (m *Machine) transfer(in *Inst) *Inst {
	to, t := m.r[in.b&31], m.t[in.b&31]
	switch in.op {
	case opRepeat:
		if m.repeat(in) {
			return in
		}
		return nil
	case opBranch:
		taken, t := m.holds(in.condition)
		if t >= firstLoad && in.condition>>1 == parityTest { // a test for NaN: take it that there is none
			taken, t = in.condition&1 != 0, exact
		}
		if t >= firstLoad && !m.need(t) || !taken {
			return nil
		}
		fallthrough
	case opJump, opCall:
		to, t = in.immediate, exact
	case opClock:
		m.tellTime(in)
		fallthrough
	case opReturn:
		to, t = m.load(in, m.r[RSP], 8)
		t = max(t, m.t[RSP])
	}
	if t >= firstLoad && !m.need(t) {
		return nil
	}
	switch in.op {
	case opCall, opCallTo:
		m.push(in.End, exact)
	case opReturn, opClock:
		m.r[RSP] += 8 + in.immediate
	}
	if in.target == nil || in.target.Address != to {
		in.target = m.At(to)
	}
	return in.target
}

// tellTime stands in for clock_gettime and gettimeofday. The time is always 0, which lets
// a loop that runs for so many seconds go on.
func (m *Machine) tellTime(in *Inst) {
	const instructions, frame = 100, 8 * lineSize // about what the real ones take
	result := m.r[RDI]
	if result < pageSize { // a clock's number
		result = m.r[RSI]
	}
	var nothing [lineSize]byte
	for below := uint64(lineSize); below <= frame; below += lineSize {
		m.write(m.r[RSP]-below, nothing[:], lost)
	}
	m.write(result, nothing[:16], stale)
	for _, scratch := range []int{RCX, RDX, RSI, RDI, 8, 9, 10, 11} {
		m.t[scratch] = lost
	}
	m.r[RAX], m.t[RAX] = 0, stale
	m.loseFlags()
	in.Count += instructions
}

func (m *Machine) push(value uint64, t taint) {
	if m.need(m.t[RSP]) {
		m.r[RSP] -= 8
		m.store(m.r[RSP], 8, value, t)
	}
}
