package symbolize

import (
	"bytes"
	"debug/dwarf"
)

// entry is a debugging information entry with its unit. In the zero value, no attribute is found.
type entry struct {
	*dwarf.Entry
	unit *unit
}

func (e entry) exists() bool { return e.Entry != nil }

// sharedOffset reads an attribute that leads into the file of dwz. Its forms of DWARF 5 are unsigned.
func sharedOffset(value any) (offset uint64, ok bool) {
	switch v := value.(type) {
	case int64:
		return uint64(v), true
	case uint32:
		return uint64(v), true
	case uint64:
		return v, true
	}
	return 0, false
}

func (e entry) value(a dwarf.Attr) any {
	if !e.exists() {
		return nil
	}
	return e.Val(a)
}

func (e entry) text(a dwarf.Attr) string {
	if offset, shared := sharedOffset(e.value(a)); shared && offset < uint64(len(e.unit.source.sharedStrings)) {
		text, _, _ := bytes.Cut(e.unit.source.sharedStrings[offset:], []byte{0})
		return string(text)
	}
	text, _ := e.value(a).(string)
	return text
}

// follow returns the entry that an attribute refers to.
func (e entry) follow(a dwarf.Attr) entry {
	if offset, local := e.value(a).(dwarf.Offset); local {
		return e.unit.source.entryAt(offset)
	}
	if offset, shared := sharedOffset(e.value(a)); shared {
		return e.unit.source.shared.entryAt(dwarf.Offset(offset))
	}
	return entry{}
}

// parent returns the namespace, class or function around an entry.
func (e entry) parent() entry {
	if !e.exists() || e.unit.readTree().parents[e.Offset] == 0 {
		return entry{}
	}
	return e.unit.source.entryAt(e.unit.tree.parents[e.Offset])
}

// children returns the first few.
func (e entry) children() (list []entry) {
	const most = 16
	r := e.unit.source.data.Reader()
	r.Seek(e.Offset)
	if _, err := r.Next(); err != nil || !e.Children {
		return nil
	}
	for child, _ := r.Next(); child != nil && child.Tag != 0 && len(list) < most; child, _ = r.Next() {
		list = append(list, entry{child, e.unit})
		r.SkipChildren()
	}
	return list
}

// chain is an entry, and then those that it is an instance or the definition of. Each has what the earlier ones leave out.
type chain []entry

func chainOf(e entry) (c chain) {
	const longest = 8
	for e.exists() && len(c) < longest {
		c = append(c, e)
		if origin := e.follow(dwarf.AttrAbstractOrigin); origin.exists() {
			e = origin
		} else {
			e = e.follow(dwarf.AttrSpecification)
		}
	}
	return c
}

// with returns the first entry that has an attribute.
func (c chain) with(a dwarf.Attr) entry {
	for _, e := range c {
		if e.Val(a) != nil {
			return e
		}
	}
	return entry{}
}

func (c chain) text(a dwarf.Attr) string { return c.with(a).text(a) }

func (c chain) value(a dwarf.Attr) any { return c.with(a).value(a) }
