// Package arm64 tells what A64 instructions compute. It does not execute them.
package arm64

import (
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxBlockReach is how many instructions on either side of an address describe it.
const maxBlockReach = 24

// Code is the code of a function.
type Code []byte

func (c Code) word(i int) uint32 { return binary.LittleEndian.Uint32(c[4*i:]) }

// branch reports whether an instruction is a branch other than a call, and by how many instructions if that is fixed.
func branch(w uint32) (distance int, is bool) {
	field := func(low, bits int) int { return int(int32(w<<(32-low-bits)) >> (32 - bits)) }
	switch {
	case w>>26 == 0b000101: // B
		return field(0, 26), true
	case w>>24 == 0b01010100, w>>25&0x3f == 0b011010: // B.cond, CBZ
		return field(5, 19), true
	case w>>25&0x3f == 0b011011: // TBZ
		return field(5, 14), true
	}
	return 1, w>>25 == 0b1101011 && w>>21&7 != 1 // BR, RET
}

// Around describes the instructions that run whenever the one at an offset does, or returns nil.
func (c Code) Around(offset int) *profile.Mix {
	i, count := offset/4, len(c)/4
	if offset < 0 || i >= count {
		return nil
	}
	first, end := max(i-maxBlockReach, 0), min(i+maxBlockReach, count)
	for at := range count {
		distance, is := branch(c.word(at))
		for _, leader := range []int{at + 1, at + distance} {
			if is && leader <= i {
				first = max(first, leader)
			} else if is {
				end = min(end, leader)
			}
		}
	}
	mix := &profile.Mix{Instructions: uint64(end - first)}
	for at := first; at < end; at++ {
		if w := c.word(at); w>>25&0xf == 0b0010 {
			addScalable(mix, w)
		} else if in, err := arm64asm.Decode(c[4*at:]); err == nil {
			add(mix, in)
		}
	}
	return mix
}

var (
	floatArithmetic   = regexp.MustCompile(`^F(ADDP?|SUB|ABD|N?MULX?|DIV|SQRT|(MIN|MAX)(NM)?|RECP[ES]|RSQRT[ES]|(N?MADD|N?MSUB|ML[AS]))$`)
	integerArithmetic = regexp.MustCompile(`^[SU]?(ADD|SUB|MUL|ML[AS]|MIN|MAX|ABD|SH[LR])`)
	vectorOperand     = regexp.MustCompile(`^\{?V\d+\.(\d+)([BHSD])`)
	scalarOperand     = regexp.MustCompile(`^([HSDQ])\d+$`)
	numbers           = map[string]profile.Number{"H": profile.Half, "S": profile.Single, "D": profile.Double}
	sizes             = map[string]int{"B": 8, "H": 16, "S": 32, "D": 64}
)

func add(mix *profile.Mix, in arm64asm.Inst) {
	if in.Args[0] == nil {
		return
	}
	name, lanes, size, bits := in.Op.String(), 1, "", 0
	if parts := vectorOperand.FindStringSubmatch(in.Args[0].String()); parts != nil {
		lanes, _ = strconv.Atoi(parts[1])
		size, bits = parts[2], lanes*sizes[parts[2]]
	} else if parts := scalarOperand.FindStringSubmatch(in.Args[0].String()); parts != nil {
		size = parts[1]
	}
	switch parts := floatArithmetic.FindStringSubmatch(name); {
	case size == "":
	case parts != nil:
		if parts[4] != "" {
			lanes *= 2
		}
		mix.Add(profile.Arithmetic{Number: numbers[size], Bits: bits, Instructions: 1, Flops: uint64(lanes)})
	case bits > 0 && integerArithmetic.MatchString(name):
		mix.Add(profile.Arithmetic{Number: profile.Integer, Bits: bits, Instructions: 1})
	case strings.HasPrefix(name, "LD") || strings.HasPrefix(name, "ST") || strings.HasSuffix(name, "MOV"):
		mix.Moves++
	}
}

// addScalable takes an SVE instruction, which arm64asm does not read. Its vectors are counted as the shortest possible.
func addScalable(mix *profile.Mix, w uint32) {
	size, group := w>>22&3, w>>13&7
	fused, unpredicated, predicated := w>>21&1 == 1, group == 0, group == 4
	switch {
	case w>>24 == 0x65 && size > 0 && (fused || unpredicated || predicated):
		flops := uint64(16 >> size)
		if fused {
			flops *= 2
		}
		mix.Add(profile.Arithmetic{Number: profile.Integer + profile.Number(size), Bits: profile.None, Instructions: 1, Flops: flops})
	case w>>31 == 1: // loads and stores
		mix.Moves++
	}
}
