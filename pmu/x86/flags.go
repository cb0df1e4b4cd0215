package x86

import (
	"math/bits"
)

// flags holds a result, from which the zero and sign flags are read.
type flags struct {
	result          uint64 // at the top of the word
	low             uint8  // for the parity
	carry, overflow bool

	ofResult, ofCarry, ofOverflow taint
}

func (f *flags) setFlags(isZero, parity, carry bool, t taint) {
	*f = flags{result: 1, low: 1, carry: carry, ofResult: t, ofCarry: t, ofOverflow: t}
	if isZero {
		f.result = 0
	}
	if parity {
		f.low = 0
	}
}

func (f *flags) loseFlags() { f.ofResult, f.ofCarry, f.ofOverflow = lost, lost, lost }

// parityTest is half the number of the conditions P and NP.
const parityTest = 5

// holds evaluates a condition, as instructions number them.
func (f *flags) holds(condition uint8) (yes bool, t taint) {
	switch condition >> 1 {
	case 0:
		yes, t = f.overflow, f.ofOverflow
	case 1:
		yes, t = f.carry, f.ofCarry
	case 2:
		yes, t = f.result == 0, f.ofResult
	case 3:
		yes, t = f.carry || f.result == 0, max(f.ofCarry, f.ofResult)
	case 4:
		yes, t = int64(f.result) < 0, f.ofResult
	case parityTest:
		yes, t = bits.OnesCount8(f.low)%2 == 0, f.ofResult
	case 6:
		yes, t = int64(f.result) < 0 != f.overflow, max(f.ofResult, f.ofOverflow)
	default:
		yes, t = f.result == 0 || int64(f.result) < 0 != f.overflow, max(f.ofResult, f.ofOverflow)
	}
	return yes != (condition&1 != 0), t
}
