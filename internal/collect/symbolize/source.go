package symbolize

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// source is a file's DWARF. Each compilation unit is read when first needed.
type source struct {
	data  *dwarf.Data
	units spans[*unit]
}

type unit struct {
	entry     *dwarf.Entry
	read      bool
	files     []string
	lines     spans[line]
	functions spans[*scope]
}

type line struct {
	file   string
	number int
}

// scope is a function, or an inlined call within one.
type scope struct {
	offset  dwarf.Offset
	call    line // where it is inlined
	inlined spans[*scope]
}

// spans maps ranges of addresses that do not overlap to values.
type spans[T any] []span[T]

type span[T any] struct {
	start, end uint64
	value      T
}

func (s *spans[T]) add(ranges [][2]uint64, value T) {
	for _, r := range ranges {
		if r[0] > 0 && r[1] > r[0] { // the linker moves discarded code to address 0
			*s = append(*s, span[T]{r[0], r[1], value})
		}
	}
}

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
}

func (s spans[T]) at(address uint64) (value T) {
	if i := sort.Search(len(s), func(i int) bool { return s[i].start > address }) - 1; i >= 0 && address < s[i].end {
		return s[i].value
	}
	return value
}

// readSource returns nil if the file has no DWARF.
func readSource(f *elffile.File) (_ *source, err error) {
	defer elffile.Guard(&err)
	if f.Section(".debug_info") == nil && f.Section(".zdebug_info") == nil {
		return nil, nil
	}
	var size uint64
	for _, s := range f.Sections {
		if strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_") {
			s.Open() // learns the size of a .zdebug section
			size += min(s.Size, elffile.MaxSection+1)
		}
	}
	if size > elffile.MaxSection {
		return nil, errors.New("its debug information exceeds 1 GiB")
	}
	s := &source{}
	s.data, err = f.DWARF()
	if err != nil {
		return nil, err
	}
	for r, last := s.data.Reader(), dwarf.Offset(0); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || entry.Offset <= last && entry.Tag != 0 { // a sibling link must lead on
			s.units.sort()
			return s, err
		}
		last = max(last, entry.Offset)
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagSkeletonUnit {
			ranges, _ := s.data.Ranges(entry)
			s.units.add(ranges, &unit{entry: entry})
		}
	}
}

// frames returns linkage names where DWARF has them.
func (s *source) frames(address uint64) (frames []profile.Frame, err error) {
	defer elffile.Guard(&err)
	if s == nil {
		return nil, nil
	}
	u := s.units.at(address)
	if u == nil {
		return nil, nil
	}
	if !u.read {
		u.read = true
		s.readLines(u)
		s.readScopes(u)
	}
	var scopes []*scope
	for inner := u.functions.at(address); inner != nil; inner = inner.inlined.at(address) {
		scopes = append(scopes, inner)
	}
	position := u.lines.at(address)
	if scopes == nil {
		return []profile.Frame{{File: position.file, Line: position.number}}, nil
	}
	for _, sc := range slices.Backward(scopes) {
		frames = append(frames, profile.Frame{Function: s.nameOf(sc.offset), File: position.file, Line: position.number})
		position = sc.call
	}
	return frames, nil
}

func (s *source) readLines(u *unit) {
	r, _ := s.data.LineReader(u.entry)
	if r == nil {
		return
	}
	folder, _ := u.entry.Val(dwarf.AttrCompDir).(string)
	names := map[*dwarf.LineFile]string{nil: ""}
	nameOf := func(f *dwarf.LineFile) string {
		if _, ok := names[f]; !ok {
			names[f] = path.Clean(f.Name)
			if !path.IsAbs(f.Name) && path.IsAbs(folder) {
				names[f] = path.Join(folder, f.Name)
			}
		}
		return names[f]
	}
	var row dwarf.LineEntry
	for previous := (dwarf.LineEntry{EndSequence: true}); r.Next(&row) == nil; previous = row {
		if !previous.EndSequence {
			u.lines.add([][2]uint64{{previous.Address, row.Address}}, line{nameOf(previous.File), previous.Line})
		}
	}
	u.lines.sort()
	for _, f := range r.Files() {
		u.files = append(u.files, nameOf(f))
	}
}

func (s *source) readScopes(u *unit) {
	const deepest = 512
	r := s.data.Reader()
	r.Seek(u.entry.Offset)
	var all []*scope
	// For each open entry, the scope that its children are in.
	for open := []*scope{nil}; len(open) < deepest; {
		entry, _ := r.Next()
		if entry == nil || len(open) == 1 && entry.Offset != u.entry.Offset {
			break
		}
		current := open[len(open)-1]
		if entry.Tag == 0 {
			open = open[:len(open)-1]
			continue
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine && current != nil {
			current = s.addScope(u, current, entry)
			all = append(all, current)
		}
		if entry.Children {
			open = append(open, current)
		}
	}
	u.functions.sort()
	for _, sc := range all {
		sc.inlined.sort()
	}
}

func (s *source) addScope(u *unit, parent *scope, entry *dwarf.Entry) *scope {
	sc := &scope{offset: entry.Offset}
	ranges, _ := s.data.Ranges(entry)
	if entry.Tag == dwarf.TagSubprogram {
		u.functions.add(ranges, sc)
		return sc
	}
	number, _ := entry.Val(dwarf.AttrCallLine).(int64)
	if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && file >= 0 && file < int64(len(u.files)) {
		sc.call = line{u.files[file], int(number)}
	}
	parent.inlined.add(ranges, sc)
	return sc
}

// nameOf follows an entry's links to its declaration. A linkage name is
// preferred if it says more than the plain one.
func (s *source) nameOf(offset dwarf.Offset) string {
	const mipsLinkageName = dwarf.Attr(0x2007)
	var plain string
	r := s.data.Reader()
	for range 8 {
		r.Seek(offset)
		entry, _ := r.Next()
		if entry == nil {
			break
		}
		if name, _ := cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(mipsLinkageName)).(string); funcname.IsQualified(name) {
			return name
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		plain = cmp.Or(plain, name)
		var linked bool
		offset, linked = cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !linked {
			break
		}
	}
	return plain
}
