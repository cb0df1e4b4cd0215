package x86

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxBlockReach is how many instructions on either side of an address describe it.
const maxBlockReach = 24

// Blocks divides the code of a function into stretches that run as a whole or not at all.
type Blocks struct {
	code    []byte
	starts  []int // of the instructions, and then their end
	leaders map[int]bool
	// work holds that of the instructions that have been decoded, by offset. Neighbouring samples share most of them.
	work map[int]*Work
}

// Divide reads a function from its start, up to the first instruction that it does not know.
func Divide(code []byte) *Blocks {
	b := &Blocks{code: code, starts: []int{0}, leaders: map[int]bool{}, work: map[int]*Work{}}
	for at := 0; at < len(code); b.starts = append(b.starts, at) {
		raw, ok := decodeRaw(code[at:])
		if !ok {
			break
		}
		at += raw.Len
		if offset, relative := raw.Args[0].(x86asm.Rel); relative && raw.Op != x86asm.CALL {
			b.leaders[at], b.leaders[at+int(offset)] = true, true
		} else if raw.Op == x86asm.JMP || raw.Op == x86asm.RET {
			b.leaders[at] = true
		}
	}
	return b
}

// Around describes the instructions that run whenever the one at an offset does, or returns nil.
func (b *Blocks) Around(offset int) *profile.Mix {
	i, found := slices.BinarySearch(b.starts, offset)
	if !found || i == len(b.starts)-1 {
		return nil
	}
	first, end := i, i+1
	for first > max(i-maxBlockReach, 0) && !b.leaders[b.starts[first]] {
		first--
	}
	for end < min(i+maxBlockReach, len(b.starts)-1) && !b.leaders[b.starts[end]] {
		end++
	}
	mix := new(profile.Mix)
	for _, at := range b.starts[first:end] {
		if b.work[at] == nil {
			b.work[at] = new(Decode(b.code[at:], 0).Work)
		}
		b.work[at].AddTo(mix, 1)
	}
	return mix
}
