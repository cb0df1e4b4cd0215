package unwind

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type words map[uint64]uint64

func (w words) Word(address uint64) (uint64, bool) {
	value, ok := w[address]
	return value, ok
}

// section makes an .eh_frame with one function at 0x1000 to 0x1100. On entry
// the return address is on top of the stack, as on x86-64.
func section(program ...byte) []byte {
	entry := func(body ...byte) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
	}
	common := entry(0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x02, 0x0c, stackPointer, 8, 0x90, 1)
	return append(common, entry(append([]byte{byte(len(common) + 4), 0, 0, 0, 0x00, 0x10, 0x00, 0x01, 0}, program...)...)...)
}

func frameAt(pc uint64) Frame {
	var registers [columns]uint64
	registers[stackPointer], registers[6] = 0x8000, 0x9000
	return Innermost(pc, registers)
}

func TestStep(t *testing.T) {
	stack := words{0x8000: 1, 0x8018: 2, 0x9008: 3, 0x8ff8: 0xa000, 0x9ff8: 4}
	grow := []byte{0x44, 0x0e, 32} // from 0x1004 on, the frame has 32 bytes
	for name, c := range map[string]struct {
		program    []byte
		pc         uint64
		outcome    Outcome
		caller, sp uint64
	}{
		"before the prologue":  {grow, 0x1003, Moved, 1, 0x8008},
		"after the prologue":   {grow, 0x1004, Moved, 2, 0x8020},
		"after an epilogue":    {slices.Concat(grow, []byte{0x41, 0x0a, 0x0e, 8, 0x41, 0x0b}), 0x1006, Moved, 2, 0x8020},
		"a frame pointer":      {[]byte{0x0c, 6, 16}, 0x1000, Moved, 3, 0x9010},
		"a realigned stack":    {[]byte{0x0f, 3, 0x76, 0x78, 0x06}, 0x1000, Moved, 4, 0xa000},
		"a thread's entry":     {[]byte{0x07, 16}, 0x1000, AtRoot, 0x1000, 0x8000},
		"beyond the copy":      {[]byte{0x0e, 64}, 0x1000, Stuck, 0x1000, 0x8000},
		"beyond the function":  {nil, 0x1100, Stuck, 0x1100, 0x8000},
		"an unknown operation": {[]byte{0x3f}, 0x1000, Stuck, 0x1000, 0x8000},
	} {
		f := frameAt(c.pc)
		if got := Parse(section(c.program...), 0).Step(&f, 0, stack); got != c.outcome || f.pc != c.caller || f.SP() != c.sp {
			t.Errorf("%s: outcome %d, pc %#x, sp %#x", name, got, f.pc, f.SP())
		}
	}
}

// TestRulesAgreeWithReadelf compares the frame address at every row of the C library.
func TestRulesAgreeWithReadelf(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the registers' names here are x86-64's")
	}
	path, err := exec.Command("gcc", "-print-file-name=libc.so.6").Output()
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.Open(strings.TrimSpace(string(path)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	data, _ := f.Section(".eh_frame").Data()
	table := Parse(data, f.Section(".eh_frame").Addr)
	out, _ := exec.Command("readelf", "--debug-dump=frames-interp", "--debug-dump=no-follow-links", strings.TrimSpace(string(path))).Output()
	names := strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")
	checked := 0
	for _, entry := range strings.Split(string(out), "\n\n") {
		_, end, _ := strings.Cut(entry, "..")
		for _, m := range regexp.MustCompile(`(?m)^([0-9a-f]{16}) (r\w+\+\d+) `).FindAllStringSubmatch(entry, -1) {
			address, _ := strconv.ParseUint(m[1], 16, 64)
			if end == "" || m[1] >= end[:16] {
				continue
			}
			checked++
			if r := table.rowAt(address); r == nil || fmt.Sprint(names[r.cfa.register], "+", r.cfa.value) != m[2] {
				t.Fatalf("at %#x readelf has %s, and we have %+v", address, m[2], r)
			}
		}
	}
	if checked < 10000 {
		t.Errorf("only %d rows were compared", checked)
	}
}

type anything struct{}

func (anything) Word(address uint64) (uint64, bool) { return 0x1000 + address%0x100, true }

func FuzzTable(f *testing.F) {
	f.Add(section(0x44, 0x0e, 32, 0x86, 2, 0x0a, 0x0b))
	f.Add(section(0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22))
	f.Fuzz(func(t *testing.T, data []byte) {
		Locate(data, 0)
		table, frame := Parse(data, 0), frameAt(0x1010)
		for range 20 {
			before := frame.SP()
			if table.Step(&frame, 0, anything{}) == Moved && frame.SP() < before {
				t.Fatal("a walk went down the stack")
			}
		}
	})
}
