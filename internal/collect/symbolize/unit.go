package symbolize

import (
	"debug/dwarf"
	"path"
)

// unit is a compilation unit, or a partial one that others refer to.
type unit struct {
	source *source
	top    *dwarf.Entry

	// These are nil until they are read.
	files      []string
	lines      spans[line]
	tree       *tree
	firstLines map[uint64]int
	// whole is the unit that has its entries: itself, or the one that a skeleton stands for.
	whole *unit
	// base is added to the addresses of a split unit.
	base uint64
}

type line struct {
	file   string
	number int
}

// tree is what is kept of a unit's entries.
type tree struct {
	functions spans[*scope]
	// parents holds the namespace, class or function around each of those.
	parents map[dwarf.Offset]dwarf.Offset
	// classes holds those within each function.
	classes map[dwarf.Offset][]dwarf.Offset
	// copies holds an address in the code of a function that is also inlined, by its abstract entry.
	copies map[dwarf.Offset]uint64
	// subprograms holds all functions. The definitions among them are nil until they are read.
	subprograms []dwarf.Offset
	definitions []definition
}

// scope is a function, or an inlined call within one.
type scope struct {
	offset  dwarf.Offset
	call    line // where it is inlined
	inlined spans[*scope]
}

func (u *unit) folder() string { return entry{u.top, u}.text(dwarf.AttrCompDir) }

// lineAt returns the line that an entry's attributes give.
func (u *unit) lineAt(file, number any) line {
	u.readLines()
	index, known := file.(int64)
	n, _ := number.(int64)
	if !known || index < 0 || index >= int64(len(u.files)) {
		return line{}
	}
	return line{u.files[index], int(n)}
}

func (u *unit) readLines() spans[line] {
	if u.files != nil {
		return u.lines
	}
	u.files = []string{}
	r, _ := u.source.data.LineReader(u.top)
	if r == nil {
		return nil
	}
	folder, names := u.folder(), map[*dwarf.LineFile]string{nil: ""}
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
	return u.lines
}

func hasMembers(tag dwarf.Tag) bool {
	return tag == dwarf.TagSubprogram || tag == dwarf.TagNamespace || tag == dwarf.TagModule || isClass(tag)
}

func isClass(tag dwarf.Tag) bool {
	return tag == dwarf.TagClassType || tag == dwarf.TagStructType || tag == dwarf.TagUnionType
}

func (u *unit) readTree() *tree {
	const deepest = 512
	if u.tree != nil {
		return u.tree
	}
	u.tree = &tree{parents: map[dwarf.Offset]dwarf.Offset{}, classes: map[dwarf.Offset][]dwarf.Offset{}, copies: map[dwarf.Offset]uint64{}}
	r := u.source.data.Reader()
	r.Seek(u.top.Offset)
	var all []*scope
	// For each open entry, what its children are in.
	type context struct {
		scope  *scope
		parent dwarf.Offset
	}
	for open := []context{{}}; len(open) < deepest; {
		e, _ := r.Next()
		if e == nil || len(open) == 1 && e.Offset != u.top.Offset {
			break
		}
		current := open[len(open)-1]
		if e.Tag == 0 {
			open = open[:len(open)-1]
			continue
		}
		if isClass(e.Tag) && current.scope != nil {
			u.tree.classes[current.parent] = append(u.tree.classes[current.parent], e.Offset)
		}
		if hasMembers(e.Tag) {
			u.tree.parents[e.Offset], current.parent = current.parent, e.Offset
		}
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine && current.scope != nil {
			current.scope = u.addScope(current.scope, e)
			all = append(all, current.scope)
		}
		if e.Children {
			open = append(open, current)
		}
	}
	u.tree.functions.sort()
	for _, sc := range all {
		sc.inlined.sort()
	}
	return u.tree
}

func (u *unit) addScope(parent *scope, e *dwarf.Entry) *scope {
	sc := &scope{offset: e.Offset}
	ranges, _ := u.source.data.Ranges(e)
	for i := range ranges {
		ranges[i] = [2]uint64{ranges[i][0] + u.base, ranges[i][1] + u.base}
	}
	if e.Tag != dwarf.TagSubprogram {
		sc.call = u.lineAt(e.Val(dwarf.AttrCallFile), e.Val(dwarf.AttrCallLine))
		parent.inlined.add(ranges, sc)
		return sc
	}
	u.tree.functions.add(ranges, sc)
	u.tree.subprograms = append(u.tree.subprograms, e.Offset)
	if origin, linked := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); linked && len(ranges) > 0 {
		u.tree.copies[origin] = ranges[0][0]
	}
	return sc
}
