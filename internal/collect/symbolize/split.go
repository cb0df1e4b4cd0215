package symbolize

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"path/filepath"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// With -gsplit-dwarf, a program keeps a skeleton of each unit, with its lines and addresses. The entries stay in
// the object's .dwo file, or are packed into one .dwp. Before DWARF 5, GNU's extensions did the same.

const (
	gnuDwoName    = dwarf.Attr(0x2130)
	gnuDwoID      = dwarf.Attr(0x2131)
	gnuRangesBase = dwarf.Attr(0x2132)
	gnuAddrBase   = dwarf.Attr(0x2133)
)

// splitFiles is what the skeletons of one file share.
type splitFiles struct {
	file    *elffile.File
	program string // its path, or that of the program whose debug file it is

	read                    bool
	info, addresses, ranges []byte
	pack                    splitSections
	packIndex               []byte
}

// splitSections holds those of a .dwo or .dwp file.
type splitSections struct{ info, abbrev, strings, stringOffsets, rangeLists []byte }

// readSplitFile also returns the index of a .dwp.
func readSplitFile(path string) (s splitSections, index []byte) {
	held, err := elffile.Hold(path)
	if err != nil {
		return s, nil
	}
	defer held.Close()
	f, err := elffile.New(held)
	if err != nil {
		return s, nil
	}
	return splitSections{
		contentOf(f, ".debug_info.dwo"), contentOf(f, ".debug_abbrev.dwo"), contentOf(f, ".debug_str.dwo"),
		contentOf(f, ".debug_str_offsets.dwo"), contentOf(f, ".debug_rnglists.dwo"),
	}, contentOf(f, ".debug_cu_index")
}

func contentOf(f *elffile.File, section string) []byte {
	data, _ := f.Content(section)
	return data
}

// from returns what follows an offset, which may lie beyond the end.
func from(data []byte, offset int64) []byte { return data[min(uint64(offset), uint64(len(data))):] }

// withEntries returns the unit that a skeleton stands for. Any other unit, or a skeleton whose file is missing, stands for itself.
func (u *unit) withEntries() *unit {
	if u.whole != nil {
		return u.whole
	}
	u.whole = u
	top, files := entry{u.top, u}, &u.source.split
	name := cmp.Or(top.text(dwarf.AttrDwoName), top.text(gnuDwoName))
	if name == "" {
		return u
	}
	if !files.read {
		files.read = true
		files.info, files.addresses, files.ranges = contentOf(files.file, ".debug_info"), contentOf(files.file, ".debug_addr"), contentOf(files.file, ".debug_ranges")
		files.pack, files.packIndex = readSplitFile(files.program + ".dwp")
	}
	found := u.splitUnit(files.pack.part(files.packIndex, splitID(u.top, files.info)))
	for _, path := range []string{filepath.Join(u.folder(), name), name, filepath.Join(filepath.Dir(files.program), filepath.Base(name))} {
		if found == nil {
			sections, _ := readSplitFile(path)
			found = u.splitUnit(sections)
		}
	}
	if found == nil {
		u.source.missing = name
		return u
	}
	u.whole = found
	return found
}

// splitID returns the number that ties a split unit to its skeleton. In DWARF 5 it ends the unit's header.
func splitID(top *dwarf.Entry, info []byte) uint64 {
	if id, gnu := top.Val(gnuDwoID).(int64); gnu {
		return uint64(id)
	}
	return binary.LittleEndian.Uint64(info[top.Offset-8:])
}

// part returns a unit's share of the sections of a .dwp. Its index is a table with a row for each unit and a column for each section.
func (s splitSections) part(index []byte, id uint64) splitSections {
	const head = 16
	if len(index) < head {
		return splitSections{}
	}
	word := func(i int) int { return int(binary.LittleEndian.Uint32(index[4*i:])) }
	columns, rows, slots := word(1), word(2), word(3)
	sections := map[int]*[]byte{1: &s.info, 3: &s.abbrev, 6: &s.stringOffsets, 8: &s.rangeLists}
	for slot := range slots {
		if binary.LittleEndian.Uint64(index[head+8*slot:]) != id {
			continue
		}
		table, row := head/4+3*slots, word(head/4+2*slots+slot)
		for column := range columns {
			if section := sections[word(table+column)]; section != nil && *section != nil {
				*section = (*section)[word(table+row*columns+column):][:word(table+(rows+row)*columns+column)]
			}
		}
		return s
	}
	return splitSections{}
}

// splitUnit returns the unit among some sections that belongs to a skeleton, or nil.
//
// Package dwarf knows nothing of what a split unit inherits. So it is given sections that start where the unit's parts of them do,
// and addresses from which the skeleton's base has been taken.
func (u *unit) splitUnit(s splitSections) *unit {
	const stringOffsetsHead, rangeListsHead = 8, 12
	files := &u.source.split
	if u.top.Val(gnuDwoID) != nil {
		// GNU's two forms of index mean the same as DWARF 5's, whose numbers are padded to the same length.
		s.abbrev = bytes.ReplaceAll(s.abbrev, []byte{0x81, 0x3e}, []byte{0x9b, 0})
		s.abbrev = bytes.ReplaceAll(s.abbrev, []byte{0x82, 0x3e}, []byte{0x9a, 0})
	} else {
		s.stringOffsets = from(s.stringOffsets, stringOffsetsHead)
	}
	base, _ := u.top.Val(dwarf.AttrLowpc).(uint64)
	addressesAt, _ := cmp.Or(u.top.Val(dwarf.AttrAddrBase), u.top.Val(gnuAddrBase)).(int64)
	rangesAt, _ := u.top.Val(gnuRangesBase).(int64)
	data, err := dwarf.New(s.abbrev, nil, nil, s.info, nil, nil, from(files.ranges, rangesAt), s.strings)
	if err != nil {
		return nil
	}
	// These fail only for a section of types.
	_ = data.AddSection(".debug_addr", rebased(from(files.addresses, addressesAt), base, len(s.info)))
	_ = data.AddSection(".debug_str_offsets", s.stringOffsets)
	_ = data.AddSection(".debug_rnglists", from(s.rangeLists, rangeListsHead))
	split, _ := listUnits(data)
	for _, candidate := range split.units {
		if splitID(candidate.top, s.info) == splitID(u.top, files.info) {
			candidate.files, candidate.base = u.files, base
			return candidate
		}
	}
	return nil
}

// rebased subtracts a base from the first addresses of a table. A unit has fewer of them than it has bytes.
func rebased(table []byte, base uint64, most int) []byte {
	if base == 0 {
		return table
	}
	var result []byte
	for ; len(table) >= 8 && len(result) < 8*most; table = table[8:] {
		result = binary.LittleEndian.AppendUint64(result, binary.LittleEndian.Uint64(table)-base)
	}
	return result
}
