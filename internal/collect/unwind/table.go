// Package unwind walks copied stacks by the rules in .eh_frame, which optimised
// code has even without frame pointers or debug information.
//
// It does no I/O. Tables and stacks may hold anything: at worst a walk ends early.
//
// It is our own because the release is one static binary, built without cgo. libunwind and libdw can walk copied
// stacks, but are C libraries. Delve's package frame (v1.28) reads .eh_frame in Go, but only yields the rules:
// applying them is private to its debugger. It also builds new maps for every address, panics on some
// damaged tables, and rejects a whole table for one entry with arm64's pointer key or tagged frames.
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
	section cursor
	cies    map[uint64]*cie
	index   []indexEntry
	rows    map[uint64]*row
}

// indexEntry says where a function starts, and the offset of its FDE. Most are never needed.
type indexEntry struct{ start, offset uint64 }

// cie is a Common Information Entry: what several functions share.
type cie struct {
	codeFactor, dataFactor uint64
	returnRegister         uint64
	encoding               byte
	augmented, signal      bool
	program                []byte
}

// fde is a Frame Description Entry: the rules of one function.
type fde struct {
	start, end uint64
	cie        *cie
	program    []byte
}

// Parse indexes the content of an .eh_frame section that is loaded at address.
// It keeps the entries that are sound.
func Parse(data []byte, address uint64) *Table {
	t := &Table{section: cursor{data: data, address: address}, cies: map[uint64]*cie{}, rows: map[uint64]*row{}}
	count := 0
	for c := t.section; len(nextEntry(&c).data) > 0; {
		count++
	}
	t.index = make([]indexEntry, 0, count)
	for c := t.section; count > 0; count-- {
		start := c.address
		entry := nextEntry(&c)
		if body := entry; body.fixed(4) == 0 {
			t.cies[start] = parseCIE(body)
		} else if f, ok := t.parseFDE(entry); ok {
			t.index = append(t.index, indexEntry{f.start, start - address})
		}
	}
	slices.SortFunc(t.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
	return t
}

// nextEntry returns a CIE or FDE without its length. It is empty after the last.
func nextEntry(c *cursor) cursor {
	length := c.fixed(4)
	if length == 0xffffffff {
		length = c.fixed(8)
	}
	if entry := c.part(length); !c.bad {
		return entry
	}
	return cursor{}
}

func (t *Table) parseFDE(entry cursor) (f fde, ok bool) {
	here := entry.address
	f.cie = t.cies[here-entry.fixed(4)]
	if f.cie == nil {
		return f, false
	}
	f.start = entry.pointer(f.cie.encoding)
	f.end = f.start + entry.pointer(f.cie.encoding&0x0f)
	if f.cie.augmented {
		entry.take(entry.uleb())
	}
	f.program = entry.data
	return f, !entry.bad && f.end > f.start
}

// Locate returns the address of .eh_frame, given the .eh_frame_hdr that is loaded at address.
func Locate(header []byte, address uint64) (uint64, bool) {
	c := cursor{data: header, address: address}
	version, encoding := c.byte(), c.byte()
	c.take(2)
	at := c.pointer(encoding)
	return at, version == 1 && !c.bad
}

func parseCIE(c cursor) *cie {
	version := c.byte()
	augmentation := c.take(uint64(bytes.IndexByte(c.data, 0)))
	c.byte()
	s := &cie{codeFactor: c.uleb(), dataFactor: c.sleb()}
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
	s.program = c.data
	if c.bad || extra.bad || version != 1 && version != 3 || s.returnRegister >= columns {
		return nil
	}
	return s
}

func (t *Table) find(address uint64) *fde {
	i := sort.Search(len(t.index), func(i int) bool { return t.index[i].start > address }) - 1
	if i < 0 {
		return nil
	}
	c := t.section
	c.take(t.index[i].offset)
	if f, ok := t.parseFDE(nextEntry(&c)); ok && address < f.end {
		return &f
	}
	return nil
}

// Function returns the bounds of the function that holds an address.
func (t *Table) Function(address uint64) (start, end uint64, ok bool) {
	if f := t.find(address); f != nil {
		return f.start, f.end, true
	}
	return 0, 0, false
}
