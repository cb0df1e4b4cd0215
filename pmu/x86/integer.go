package x86

import "math/bits"

// Values of Inst.condition for a shift, and for an extension.
const (
	shiftLeft = iota
	shiftRight
	shiftSigned
	rotateLeft
	rotateRight
	keepsFlags = 8

	unsigned = 1
)

// execute runs the integer instructions that loops are made of.
func (m *Machine) execute(in *Inst) {
	s := in.shift & 63
	x, y := m.r[in.a&31], m.r[in.b&31]+in.immediate
	t := max(m.t[in.a&31], m.t[in.b&31])
	var z uint64
	switch in.op {
	case opMove:
		z = y
	case opExtend:
		if z = uint64(int64(y<<s) >> s); in.condition == unsigned {
			z = y << s >> s
		}
	case opLea:
		z, t = m.r[in.base&31]+m.r[in.index&31]*uint64(in.scale)+in.displacement, max(m.t[in.base&31], m.t[in.index&31])
	case opAdd:
		z = x + y
		m.note(z, s, z<<s < x<<s, (x^z)&(y^z), t)
	case opSubtract:
		z = x - y
		m.note(z, s, x<<s < y<<s, (x^y)&(x^z), t)
	case opIncrement:
		z = x + y
		m.result, m.low, m.overflow, m.ofResult, m.ofOverflow = z<<s, uint8(z), int64(((x^z)&(y^z))<<s) < 0, t, t
	case opAnd:
		z = x & y
		m.note(z, s, false, 0, t)
	case opOr:
		z = x | y
		m.note(z, s, false, 0, t)
	case opXor:
		z = x ^ y
		m.note(z, s, false, 0, t)
	case opMultiply:
		high, low := signedProduct(x<<s, uint64(int64(y<<s)>>s))
		z = x * y
		spills := high != uint64(int64(low)>>63)
		m.carry, m.overflow, m.ofResult, m.ofCarry, m.ofOverflow = spills, spills, lost, t, t
	case opShift:
		z = m.shift(in, x, y, t)
	case opSet:
		var yes bool
		if yes, t = m.holds(in.condition); yes {
			z = 1
		}
	case opSelect:
		yes, ofCondition := m.holds(in.condition)
		if z, t = x, max(ofCondition, m.t[in.a&31]); yes {
			z, t = y, max(ofCondition, m.t[in.b&31])
		}
	case opPop:
		z, t = m.load(in, m.r[RSP], 8)
		t = max(t, m.t[RSP])
		m.r[RSP] += 8
	case opPush:
		m.push(y, t)
		return
	case opLose:
		t = lost
		m.loseFlags()
	case opLoseFlags:
		m.loseFlags()
		return
	case opNop:
		return
	case opOther, opGather:
		in.other(m, in)
		return
	default:
		m.stop = Stuck
		return
	}
	m.set(in, z, t)
}

// note sets the flags by a result, and by a word whose top bit is the overflow. Field by field is quicker than all at once.
func (f *flags) note(z uint64, shift uint8, carry bool, overflow uint64, t taint) {
	f.result, f.low, f.carry, f.overflow = z<<shift, uint8(z), carry, int64(overflow<<shift) < 0
	f.ofResult, f.ofCarry, f.ofOverflow = t, t, t
}

func signedProduct(x, y uint64) (high, low uint64) {
	high, low = bits.Mul64(x, y)
	return high - uint64(int64(x)>>63)&y - uint64(int64(y)>>63)&x, low
}

// shiftCount keeps the bits of a count that the processor looks at.
func shiftCount(in *Inst, count uint64) uint {
	return uint(count) & (max(in.size(), 32) - 1)
}

func (m *Machine) shift(in *Inst, x, count uint64, t taint) (z uint64) {
	s, size, n := in.shift&63, in.size(), shiftCount(in, count)
	x &= in.mask
	var carry uint64
	switch in.condition &^ keepsFlags {
	case shiftLeft:
		z, carry = x<<n, x<<s<<(n-1)>>63
	case shiftRight:
		z, carry = x>>n, x>>(n-1)
	case shiftSigned:
		signed := int64(x<<s) >> s
		z, carry = uint64(signed>>n), uint64(signed>>(n-1))
	case rotateLeft:
		z = x<<(n%size) | x>>(size-n%size)
		carry = z
	default:
		z = x>>(n%size) | x<<(size-n%size)
		carry = z >> (size - 1)
	}
	switch {
	case in.condition&keepsFlags != 0:
	case m.t[in.b&31] >= firstLoad: // a count of 0 would leave them
		m.ofResult, m.ofCarry, m.ofOverflow = max(m.ofResult, t), max(m.ofCarry, t), lost
	case n > 0:
		// The overflow flag is defined for a count of 1 only, and compilers do not use it.
		if m.carry, m.ofCarry, m.ofOverflow = carry&1 != 0, t, lost; n >= size {
			m.ofCarry = lost
		}
		if in.condition < rotateLeft {
			m.result, m.low, m.ofResult = z<<s, uint8(z), t
		}
	}
	return z
}
