package arm64

import (
	"encoding/binary"
	"reflect"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func assembled(words ...uint32) (c Code) {
	for _, w := range words {
		c = binary.LittleEndian.AppendUint32(c, w)
	}
	return c
}

// The encodings are GNU as's.
func TestOnlyTheBlockThatRanIsDescribed(t *testing.T) {
	code := assembled(
		0x340000a0, // cbz w0, second
		0x3cc10420, // first: ldr q0, [x1], 16
		0x4e62cc01, // fmla v1.2d, v0.2d, v2.2d
		0x1e222863, // fadd s3, s3, s2
		0x35ffffa2, // cbnz w2, first
		0xa5e0a020, // second: ld1d z0.d, p0/z, [x1]
		0x65e20001, // fmla z1.d, p0/m, z0.d, z2.d
		0x54ffffc1, // b.ne second
		0x4ea28400, // add v0.4s, v0.4s, v2.4s
		0x9b027c00, // mul x0, x0, x2
		0xd65f03c0, // ret
	)
	for offset, want := range map[int]*profile.Mix{
		8: {Instructions: 4, Moves: 1, Arithmetic: []profile.Arithmetic{
			{Number: profile.Double, Bits: 128, Instructions: 1, Flops: 4}, {Number: profile.Single, Instructions: 1, Flops: 1},
		}},
		20: {Instructions: 3, Moves: 1, Arithmetic: []profile.Arithmetic{{Number: profile.Double, Bits: profile.None, Instructions: 1, Flops: 4}}},
		36: {Instructions: 3, Arithmetic: []profile.Arithmetic{{Number: profile.Integer, Bits: 128, Instructions: 1}}},
		44: nil,
	} {
		if got := code.Around(offset); !reflect.DeepEqual(got, want) {
			t.Errorf("at %d: %+v, want %+v", offset, got, want)
		}
	}
}

func FuzzAnyCode(f *testing.F) {
	f.Add([]byte(assembled(0x4e62cc01, 0x17ffffff)), 0)
	f.Fuzz(func(t *testing.T, code []byte, offset int) {
		if m := Code(code).Around(offset); m != nil && (m.Instructions == 0 || m.Moves > m.Instructions) {
			t.Errorf("%+v", m)
		}
	})
}
