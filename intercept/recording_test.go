//go:build linux

package intercept

import (
	"os"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// planted is a rank that finalised after 5 s, 2 s of them in 3 calls.
func planted() *layout.Segment {
	s := &layout.Segment{Header: layout.Header{
		Magic: layout.Magic(), State: layout.StateFinalized, Rank: 1, Size: 2, Entries: 1, Threads: 1, Modules: 1,
		ABI: layout.ABIMPICH, Comms: 1, Regions: 2, Pcontrol: layout.PcontrolIPM, RegionStart: 6e9, RegionBusy: 2e9,
		InitStart: 1e9, InitEnd: 2e9, FinalizeStart: 7e9, FinalizeEnd: 8e9,
	}}
	s.Threads[0].Busy = 2e9
	s.Modules[0] = layout.Module{Bias: 0x5000, Start: 0x6000, End: 0x7000}
	s.Entries[0].Key = layout.Key{Site: 0x6101, Comm: layout.CommNone, Function: 6, Writer: 1}
	s.Entries[0].Counts = layout.Counts{Calls: 3, Timed: 3, Ticks: 2e9, MinInverted: ^uint64(5), Max: 1e9}
	s.Comms[0].Size = 2
	s.Regions[0], s.Regions[1] = layout.Region{Wall: 1e9}, layout.Region{Wall: 3e9, Busy: 2e9, Name: [100]byte{'a'}}
	s.Timeline = layout.Timeline{Width: 1e9, Count: 2, Busy: [layout.MaxBins]uint64{0, 1e9}}
	return s
}

func bytesOf(s *layout.Segment) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(s)), unsafe.Sizeof(*s))
}

func readBack(t *testing.T, content []byte) (*profile.Process, error) {
	fd, err := unix.MemfdCreate("test", 0)
	if err != nil {
		t.Fatal(err)
	}
	memory := os.NewFile(uintptr(fd), "test")
	if _, err := memory.Write(content); err != nil {
		t.Fatal(err)
	}
	r, err := Open(memory)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	p, tables := &profile.Process{Size: 1}, &Tables{Node: &profile.Node{}}
	return p, r.Read(p, tables)
}

func TestRead(t *testing.T) {
	p, err := readBack(t, bytesOf(planted()))
	if err != nil {
		t.Fatal(err)
	}
	c := p.Calls[0]
	if p.Wall != 5*time.Second || p.MPI != 2*time.Second || p.Init != time.Second || c.Calls != 3 || c.Min != 5 ||
		p.Node.Functions[c.Function].Name != "MPI_Send" || p.Node.Locations[c.Site].Address != 0x1100 {
		t.Errorf("%+v", p)
	}
	if p.Regions[0].Wall != 2*time.Second || p.Regions[1].Name != "a" ||
		!slices.Equal(p.Timeline.MPI, []time.Duration{0, time.Second, time.Second, 0, 0}) {
		t.Errorf("%+v, %+v", p.Regions, p.Timeline)
	}
	if _, err := readBack(t, bytesOf(planted())[:5000]); err == nil {
		t.Error("truncated memory was accepted")
	}
}

// FuzzScribble stands for a program that writes over its own records.
func FuzzScribble(f *testing.F) {
	places := []uintptr{
		0, unsafe.Offsetof(segment.Threads), unsafe.Offsetof(segment.Entries), unsafe.Offsetof(segment.Modules),
		unsafe.Offsetof(segment.Timeline), unsafe.Offsetof(segment.Regions), unsafe.Offsetof(segment.Events), unsafe.Offsetof(segment.Header.Regions),
	}
	for place := range places {
		for offset := 0; offset < 128; offset += 12 {
			f.Add(uint8(place), uint8(offset), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
		}
	}
	f.Fuzz(func(t *testing.T, place, offset uint8, garbage []byte) {
		content := bytesOf(planted())
		copy(content[places[int(place)%len(places)]+uintptr(offset):], garbage)
		if p, err := readBack(t, content); err == nil && p.CheckValid() != nil {
			t.Errorf("%+v was accepted", p)
		}
	})
}

// FuzzPath stands for one that writes over a path, its Python frames or their code.
func FuzzPath(f *testing.F) {
	native := append(rawBytes([]layout.Path{{Site: 0x6101, Frames: 1}}), rawBytes([]layout.PathFrame{{Site: 0x6101}})...)
	python := append(rawBytes([]layout.Path{{Site: 0x6101, Native: 1, Frames: 1}}), rawBytes([]layout.PythonFrame{{Code: 1}})...)
	code := append(rawBytes([]layout.PythonCode{{NameSize: 1, FileSize: 2, LinesSize: 1, NameWidth: 1, FileWidth: 2}}), "fa\x00\x80"...)
	f.Add(native, python, code)
	put := func(c *layout.Catalog, number int, content []byte) {
		start := 1024 * number
		c.Starts[number], c.Words[start-1] = uint32(start), uint64(len(content))
		copy(rawBytes(c.Words[start:]), content)
	}
	f.Fuzz(func(t *testing.T, native, python, code []byte) {
		s := planted()
		s.Entries[0].Key.Site |= (layout.PathTag + 2) << layout.AddressBits
		put(&s.Paths, 1, native)
		put(&s.Paths, 2, python)
		put(&s.Codes, 1, code)
		if p, err := readBack(t, bytesOf(s)); err != nil || p.Calls[0].Calls != 3 {
			t.Errorf("a damaged path has cost the calls: %v", err)
		}
	})
}

func FuzzSample(f *testing.F) {
	record := layout.Sample{Starts: [10]uint64{0x1000}, Sizes: [10]uint32{8}}
	record.Size = uint32(unsafe.Sizeof(record)) + 8
	f.Add(append(rawBytes([]layout.Sample{record}), 1, 2, 3, 4, 5, 6, 7, 8), uint64(0x1000))
	f.Fuzz(func(t *testing.T, data []byte, address uint64) {
		var s Sample
		if n := s.parse(data); n > len(data) || s.Function >= len(functions()) {
			t.Errorf("%d bytes of %d, in function %d", n, len(data), s.Function)
		} else if n > 0 {
			s.Word(address)
		}
	})
}
