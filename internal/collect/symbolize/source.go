package symbolize

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// source is a file's DWARF. Each unit is read when first needed.
type source struct {
	data      *dwarf.Data
	units     []*unit // in the order of their offsets
	byAddress spans[*unit]

	// shared is what dwz has moved to another file, or nil, and sharedStrings that file's .debug_str.
	shared        *source
	sharedStrings []byte
	split         splitFiles
	// missing is the name of a file that was needed and not found.
	missing string
}

// level is a function at an address, and the line that it has reached.
type level struct {
	description
	line
	// copyAt is an address in a copy of the function that is not inlined, or 0.
	copyAt uint64
}

// readSource returns nil if the file at a path has no DWARF.
func readSource(f *elffile.File, path string, search Search) (_ *source, err error) {
	defer elffile.Guard(&err)
	s, err := readUnits(f)
	if s == nil {
		return nil, err
	}
	s.split = splitFiles{file: f, program: search.Path}
	shared, name := search.sharedFile(f, path)
	if shared == nil {
		s.missing = name
		return s, err
	}
	s.shared, _ = readUnits(shared) // it may hold only strings
	s.sharedStrings, _ = shared.Content(".debug_str")
	return s, err
}

func isDebugSection(s *elf.Section) bool {
	return strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_")
}

func readUnits(f *elffile.File) (*source, error) {
	if f.Section(".debug_info") == nil && f.Section(".zdebug_info") == nil {
		return nil, nil
	}
	var size uint64
	for _, s := range f.Sections {
		if isDebugSection(s) {
			s.Open() // learns the size of a .zdebug section
			size += min(s.Size, elffile.MaxSection+1)
		}
	}
	if size > elffile.MaxSection {
		return nil, errors.New("its debug information exceeds 1 GiB")
	}
	data, err := f.DWARF()
	if err != nil {
		return nil, err
	}
	return listUnits(data)
}

// listUnits returns those before any error.
func listUnits(data *dwarf.Data) (*source, error) {
	s := &source{data: data}
	for r, last := data.Reader(), dwarf.Offset(0); ; r.SkipChildren() {
		top, err := r.Next()
		if top == nil || top.Offset <= last && top.Tag != 0 { // a sibling link must lead on
			s.byAddress.sort()
			return s, err
		}
		last = max(last, top.Offset)
		if top.Tag == dwarf.TagCompileUnit || top.Tag == dwarf.TagSkeletonUnit || top.Tag == dwarf.TagPartialUnit {
			u := &unit{source: s, top: top}
			ranges, _ := data.Ranges(top)
			s.units = append(s.units, u)
			s.byAddress.add(ranges, u)
		}
	}
}

// entryAt returns the zero entry if there is none.
func (s *source) entryAt(offset dwarf.Offset) entry {
	if s == nil {
		return entry{}
	}
	i := sort.Search(len(s.units), func(i int) bool { return s.units[i].top.Offset > offset }) - 1
	r := s.data.Reader()
	r.Seek(offset)
	if found, _ := r.Next(); found != nil && i >= 0 {
		return entry{found, s.units[i]}
	}
	return entry{}
}

// levels returns the functions at an address, innermost first.
func (s *source) levels(address uint64) (levels []level, err error) {
	defer elffile.Guard(&err)
	if s == nil || s.byAddress.at(address) == nil {
		return nil, nil
	}
	u := s.byAddress.at(address)
	position, withLines := u.readLines().at(address), u
	u = u.withEntries()
	var scopes []*scope
	for inner := u.readTree().functions.at(address); inner != nil; inner = inner.inlined.at(address) {
		scopes = append(scopes, inner)
	}
	if scopes == nil {
		return []level{{line: position}}, nil
	}
	for _, sc := range slices.Backward(scopes) {
		e := u.source.entryAt(sc.offset)
		origin, _ := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		levels = append(levels, level{describe(e, 0), position, u.tree.copies[origin]})
		position = sc.call
	}
	if isBodyOfGCC(chainOf(u.source.entryAt(scopes[0].offset)).text(dwarf.AttrName)) {
		outermost := &levels[len(levels)-1]
		outermost.number = cmp.Or(withLines.firstLineAt(address, u.tree.functions), outermost.number)
	}
	return levels, nil
}
