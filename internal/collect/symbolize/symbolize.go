// Package symbolize names the addresses of an ELF file: by DWARF where there is
// some, otherwise by symbols. It is not safe for concurrent use.
package symbolize

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Table holds the names of one file.
type Table struct {
	symbols    symbols
	source     *source // nil without DWARF
	withSource bool
}

// New reads the names of a file and of its debug files. With an error, the table still has whatever could be read.
// Without source, it reads only symbols, and does not tell namesakes apart.
func New(file *elffile.File, search Search, withSource bool) (*Table, error) {
	t := &Table{withSource: withSource}
	debug, debugPath := search.debugFile(file)
	paths := map[*elffile.File]string{debug: debugPath, file: search.Path}
	var problems []error
	for _, f := range []*elffile.File{debug, file} {
		if f == nil {
			continue
		}
		problems = append(problems, t.symbols.read(f))
		if withSource && t.source == nil {
			var err error
			t.source, err = readSource(f, paths[f], search)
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

// SymbolAt returns the symbol that covers an address, or "". It may be called from any goroutine.
func (t *Table) SymbolAt(address uint64) string {
	_, name := t.symbols.at(address)
	return name
}

// Symbol is one name of a function, as the file spells it.
type Symbol struct {
	Name        string
	Start, Size uint64
}

// WithPrefix returns the symbols of the file's functions that start with a prefix. It may be called from any goroutine.
func (t *Table) WithPrefix(prefix string) (list []Symbol) {
	wanted := []byte(prefix)
	for _, f := range t.symbols.functions {
		if bytes.HasPrefix(t.symbols.names[f.table][f.name:], wanted) {
			list = append(list, Symbol{string(t.symbols.nameOf(f)), f.start, f.size})
		}
	}
	return list
}

// Missing says which of the debug files that Frames has needed was not found, if any.
func (t *Table) Missing() error {
	if t.source == nil || t.source.missing == "" {
		return nil
	}
	return fmt.Errorf("its debug file %s is missing or from another build", t.source.missing)
}

// Frames returns what is at an address, innermost first, or nil.
func (t *Table) Frames(address uint64) (frames []profile.Frame) {
	levels, damage := t.source.levels(address)
	if levels == nil || damage != nil { // that leaves the symbol
		levels = []level{{}}
	}
	levels[len(levels)-1].copyAt = address
	for i, l := range levels {
		// An inlined function without a name leaves its time to the line that called it.
		if f := t.frameOf(l, i < len(levels)-1); f.Function != "" {
			frames = append(frames, f)
		}
	}
	return frames
}

// mostFolded bounds the names of a function that stands for several.
const mostFolded = 4

// frameOf adds to what DWARF says of a function what the symbol of one of its copies does.
func (t *Table) frameOf(l level, inlined bool) profile.Frame {
	f := profile.Frame{Function: l.name, File: l.file, Line: l.number, Declared: l.declared}
	if l.final {
		return f
	}
	// DWARF gives only the last part of the name of a function that is local to its file.
	found, symbol := t.symbols.at(l.copyAt)
	if f.Function == "" || funcname.IsQualified(symbol) {
		f.Function, f.Declared.Scope, f.Declared.Number = symbol, "", ""
	}
	if f.Function == "" {
		return f
	}
	f.Function, f.Declared.Parameters = funcname.Readable(f.Function), funcname.Parameters(f.Function)
	if t.withSource && symbol != "" && !isBodyOfClang(symbol) {
		t.symbols.noteNamesakes(found, &f.Declared)
		if names := t.symbols.foldedWith(found); len(names) > 1 && !inlined {
			if len(names) > mostFolded {
				names = append(names[:mostFolded-1], fmt.Sprint(len(names)-mostFolded+1, " others"))
			}
			f.Function = strings.Join(names, " or ")
		}
	}
	return f
}
