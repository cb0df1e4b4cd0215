package stacks

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestTreeIsBounded(t *testing.T) {
	tree := NewTree(nil)
	stack := func(leaf int) []codeAddress { return []codeAddress{{address: uint64(leaf)}, {address: 1 << 40}} }
	first := tree.add(stack(0), profile.None)
	for leaf := range 3 * maxStacks {
		if tree.add(stack(leaf), profile.None) == profile.Folded {
			tree.add(stack(leaf)[:1], profile.Folded)
		}
	}
	if len(tree.entries) != 2*maxStacks || tree.add(stack(0), profile.None) != first {
		t.Errorf("%d stacks are kept, or a known one is no longer found", len(tree.entries))
	}
}

const someMaps = `55d0-55e0 r--p 00000000 fe:00 17                         /bin/app
55e0-55f0 r-xp 00001000 fe:00 17                         /my dir/app (deleted)
7f00-7f10 rwxp 00000000 00:00 0 
`

func TestParseCodeMappings(t *testing.T) {
	want := []codeMapping{
		{start: 0x55e0, end: 0x55f0, offset: 0x1000, file: "fe:00 17 /my dir/app", path: "/my dir/app (deleted)"},
		{start: 0x7f00, end: 0x7f10, file: "00:00 0 "},
	}
	if got := parseCodeMappings(someMaps); !slices.Equal(got, want) {
		t.Errorf("%+v", got)
	}
}

func FuzzCodeMappings(f *testing.F) {
	f.Add(someMaps, uint64(0x55e8))
	f.Fuzz(func(t *testing.T, text string, address uint64) {
		s := addressSpace{mappings: parseCodeMappings(text)}
		if r := s.find(address); r != nil && (address < r.start || address >= r.end) {
			t.Errorf("%#x is not in %+v", address, r)
		}
	})
}

// FuzzModule takes a file through all its readers. The vDSO is a small, whole library.
func FuzzModule(f *testing.F) {
	image, err := ownVDSO()
	if err != nil {
		f.Fatal(err)
	}
	content, _ := io.ReadAll(io.NewSectionReader(image, 0, 1<<20))
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		m := newModule(os.DevNull, bytes.NewReader(content), nil, nil)
		for offset := uint64(0); offset < 0x1800; offset += 64 {
			address := m.addressOf(offset)
			m.inSection(".plt", address)
			NewModules(nil).withTailCalls(nil, []codeAddress{{m, address + 32}, {m, address}}, "MPI_Send")
			if frames, _ := m.framesAt(address); slices.ContainsFunc(frames, func(f profile.Frame) bool { return f.Function == "" }) {
				t.Errorf("a frame at %#x has no name", address)
			}
		}
	})
}
