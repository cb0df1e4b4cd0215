// Package unwind walks copied stacks by the rules in .eh_frame, which optimised
// code has even without frame pointers or debug information.
//
// It does no I/O. Tables and stacks may hold anything: at worst a walk ends early.
package unwind

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// Table holds the unwind rules of one ELF file. Its addresses are the file's own.
// Function may be called from any goroutine, and Step from one at a time.
type Table struct {
	functions []function
	rows      map[uint64]*row
}

// common is a CIE: what several functions share.
type common struct {
	codeFactor, dataFactor uint64
	returnRegister         uint64
	encoding               byte
	augmented, signal      bool
	program                []byte
}

// function is an FDE.
type function struct {
	start, end uint64
	common     *common
	program    []byte
}

// Parse indexes the content of an .eh_frame section that is loaded at address.
// It keeps the entries that are sound.
func Parse(data []byte, address uint64) *Table {
	t := &Table{rows: map[uint64]*row{}}
	commons := map[uint64]*common{}
	for c := (cursor{data: data, address: address}); len(c.data) > 0; {
		start := c.address
		length := c.fixed(4)
		if length == 0xffffffff {
			length = c.fixed(8)
		}
		entry := c.part(length)
		if length == 0 || c.bad {
			break
		}
		here := entry.address
		if back := entry.fixed(4); back == 0 {
			commons[start] = parseCommon(entry)
		} else if shared := commons[here-back]; shared != nil {
			f := function{common: shared, start: entry.pointer(shared.encoding)}
			f.end = f.start + entry.pointer(shared.encoding&0x0f)
			if shared.augmented {
				entry.take(entry.uleb())
			}
			if f.program = entry.data; !entry.bad && f.end > f.start {
				t.functions = append(t.functions, f)
			}
		}
	}
	slices.SortFunc(t.functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	return t
}

// Locate returns the address of .eh_frame, given the .eh_frame_hdr that is loaded at address.
func Locate(header []byte, address uint64) (uint64, bool) {
	c := cursor{data: header, address: address}
	version, encoding := c.byte(), c.byte()
	c.take(2)
	at := c.pointer(encoding)
	return at, version == 1 && !c.bad
}

func parseCommon(c cursor) *common {
	version := c.byte()
	augmentation := c.take(uint64(bytes.IndexByte(c.data, 0)))
	c.byte()
	s := &common{codeFactor: c.uleb(), dataFactor: c.sleb()}
	if version == 1 {
		s.returnRegister = c.fixed(1)
	} else {
		s.returnRegister = c.uleb()
	}
	augmentation, s.augmented = bytes.CutPrefix(augmentation, []byte("z"))
	var extra cursor
	if s.augmented {
		extra = c.part(c.uleb())
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			s.encoding = extra.byte()
		case 'P':
			extra.pointer(extra.byte())
		case 'L':
			extra.byte()
		case 'S':
			s.signal = true
		case 'B', 'G': // arm64's pointer key and tagged frames
		default:
			return nil
		}
	}
	if s.program = c.data; c.bad || extra.bad || version != 1 && version != 3 || s.returnRegister >= columns {
		return nil
	}
	return s
}

func (t *Table) find(address uint64) *function {
	i := sort.Search(len(t.functions), func(i int) bool { return t.functions[i].start > address }) - 1
	if i < 0 || address >= t.functions[i].end {
		return nil
	}
	return &t.functions[i]
}

// Function returns the bounds of the function that holds an address.
func (t *Table) Function(address uint64) (start, end uint64, ok bool) {
	if f := t.find(address); f != nil {
		return f.start, f.end, true
	}
	return 0, 0, false
}
