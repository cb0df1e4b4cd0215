package symbolize

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// A compiler moves the body of a parallel region or a task into a function of its own. That is named after the one that it came from.

func isBodyOfGCC(name string) bool { return strings.Contains(name, "._omp_fn.") }

// Before release 17, Clang's names do not say whose they are.
func isBodyOfClang(name string) bool { return strings.HasPrefix(name, ".omp") }

// hostOfBody returns the function that holds a body in the source, or the zero entry if it is no body.
func hostOfBody(c chain) entry {
	declaration, name := c[len(c)-1], c.text(dwarf.AttrName)
	if name == "" {
		name = c.text(dwarf.AttrLinkageName)
	}
	if host := declaration.parent(); isBodyOfGCC(name) && host.exists() && host.Tag == dwarf.TagSubprogram {
		return host
	}
	if !isBodyOfClang(name) {
		return entry{}
	}
	body := declarationOf(c)
	var best definition
	for _, d := range declaration.unit.definitions() {
		// The copies of a template share a line. Each comes before its bodies.
		if d.file == body.File && d.number <= body.Line && (d.number > best.number || d.number == best.number && d.Offset < declaration.Offset) {
			best = d
		}
	}
	return best.entry
}

// definition is a function of the source, and where it starts.
type definition struct {
	entry
	line
}

// definitions lists a unit's functions, but for bodies and lambdas.
func (u *unit) definitions() []definition {
	t := u.readTree()
	if t.definitions != nil {
		return t.definitions
	}
	t.definitions = []definition{}
	for _, offset := range t.subprograms {
		e := u.source.entryAt(offset)
		c := chainOf(e)
		name := c.text(dwarf.AttrName)
		if c != nil && e.Val(dwarf.AttrDeclaration) == nil && name != "" && !isBodyOfClang(name) && !isClosure(c[len(c)-1].parent()) {
			at := declarationOf(c)
			t.definitions = append(t.definitions, definition{e, line{at.File, at.Line}})
		}
	}
	return t.definitions
}

// firstLineAt returns the first of the lines that a function's start has, or 0 at any other address. For a body that is the line of its directive.
func (u *unit) firstLineAt(start uint64, functions spans[*scope]) int {
	if u.firstLines == nil {
		u.firstLines = map[uint64]int{}
		r, _ := u.source.data.LineReader(u.top)
		for row := (dwarf.LineEntry{}); r != nil && r.Next(&row) == nil; {
			_, isStart := slices.BinarySearchFunc(functions, row.Address, func(s span[*scope], address uint64) int { return int(s.start - address) })
			if isStart && !row.EndSequence && u.firstLines[row.Address] == 0 {
				u.firstLines[row.Address] = row.Line
			}
		}
	}
	return u.firstLines[start]
}
