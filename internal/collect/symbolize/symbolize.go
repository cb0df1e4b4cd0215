// Package symbolize names the addresses of an ELF file: by DWARF where there is
// some, otherwise by symbols. It is not safe for concurrent use.
package symbolize

import (
	"bytes"
	"cmp"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Table holds the names of one file.
type Table struct {
	symbols symbols
	source  *source // nil without DWARF
}

// New reads the names of a file and of its separate debug file, which may be nil.
// With an error, the table still has whatever could be read.
func New(file, debug *elffile.File, withSource bool) (*Table, error) {
	t := &Table{}
	var problems []error
	for _, f := range []*elffile.File{debug, file} {
		if f == nil {
			continue
		}
		problems = append(problems, t.symbols.read(f))
		if withSource && t.source == nil {
			var err error
			t.source, err = readSource(f)
			problems = append(problems, err)
		}
	}
	t.symbols.sort()
	return t, cmp.Or(problems...)
}

// Function returns the bounds of the symbol that covers an address. It may be called from any goroutine.
func (t *Table) Function(address uint64) (start, end uint64, ok bool) {
	s, _ := t.symbols.at(address)
	return s.start, s.start + s.size, s.size > 0
}

// Symbol is one name of a function, as the file spells it.
type Symbol struct {
	Name        string
	Start, Size uint64
}

// WithPrefix returns the symbols of the file's functions that start with a prefix.
func (t *Table) WithPrefix(prefix string) (list []Symbol) {
	wanted := []byte(prefix)
	for _, f := range t.symbols.functions {
		if text := t.symbols.names[f.table][f.name:]; bytes.HasPrefix(text, wanted) {
			name, _, _ := bytes.Cut(text, []byte{0})
			list = append(list, Symbol{string(name), f.start, f.size})
		}
	}
	return list
}

// Frames returns what is at an address, innermost first, or nil.
func (t *Table) Frames(address uint64) []profile.Frame {
	frames, _ := t.source.frames(address) // damaged DWARF leaves the symbol
	_, symbol := t.symbols.at(address)
	if frames == nil {
		frames = []profile.Frame{{}}
	}
	// DWARF gives only the last part of the name of a function that is local to its file.
	if outer := &frames[len(frames)-1]; outer.Function == "" || funcname.IsQualified(symbol) {
		outer.Function = symbol
		if symbol == "" {
			return nil
		}
	}
	for i := range frames {
		frames[i].Function = funcname.Readable(cmp.Or(frames[i].Function, "(inlined)"))
	}
	return frames
}
