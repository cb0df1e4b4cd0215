// Package symbolize names the addresses of an ELF file: by DWARF where there is
// some, otherwise by symbols. It is not safe for concurrent use.
package symbolize

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/elffile"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Table holds the names of one file.
type Table struct {
	symbols []elf.Symbol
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
		problems = append(problems, t.readSymbols(f))
		if withSource && t.source == nil {
			var err error
			t.source, err = readSource(f)
			problems = append(problems, err)
		}
	}
	// Of several names for one function, the plainest comes last and is the one found.
	plainness := func(s elf.Symbol) int { return len(strings.TrimLeft(s.Name, "_")) - len(s.Name) }
	slices.SortFunc(t.symbols, func(a, b elf.Symbol) int {
		if a.Value != b.Value {
			return cmp.Compare(a.Value, b.Value)
		}
		return cmp.Or(cmp.Compare(plainness(a), plainness(b)), cmp.Compare(len(b.Name), len(a.Name)), cmp.Compare(b.Name, a.Name))
	})
	return t, cmp.Or(problems...)
}

func (t *Table) readSymbols(f *elffile.File) (err error) {
	defer elffile.Guard(&err)
	for _, s := range f.Sections {
		if (s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM || s.Type == elf.SHT_STRTAB) && s.Size > elffile.MaxSection {
			return errors.New("its symbol table exceeds 1 GiB")
		}
	}
	symbols, err := f.Symbols()
	if err != nil && (f.SectionByType(elf.SHT_DYNSYM) != nil || errors.Is(err, elf.ErrNoSymbols)) {
		var dynamicErr error
		symbols, dynamicErr = f.DynamicSymbols()
		if errors.Is(err, elf.ErrNoSymbols) {
			err = dynamicErr
		}
	}
	t.symbols = append(t.symbols, slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF || s.Size == 0 || s.Name == ""
	})...)
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil
	}
	return err
}

// symbolAt returns the symbol that covers an address. The nearest one before it would be a guess.
func (t *Table) symbolAt(address uint64) elf.Symbol {
	i := sort.Search(len(t.symbols), func(i int) bool { return t.symbols[i].Value > address }) - 1
	if i < 0 || address-t.symbols[i].Value >= t.symbols[i].Size {
		return elf.Symbol{}
	}
	return t.symbols[i]
}

// Function returns the bounds of the symbol that covers an address. It may be called from any goroutine.
func (t *Table) Function(address uint64) (start, end uint64, ok bool) {
	s := t.symbolAt(address)
	return s.Value, s.Value + s.Size, s.Size > 0
}

// Frames returns what is at an address, innermost first, or nil.
func (t *Table) Frames(address uint64) []profile.Frame {
	frames, _ := t.source.frames(address) // damaged DWARF leaves the symbol
	symbol := t.symbolAt(address).Name
	if frames == nil {
		frames = []profile.Frame{{}}
	}
	// DWARF gives only the last part of the name of a function that is local to its file.
	if outer := &frames[len(frames)-1]; outer.Function == "" || isQualified(symbol) {
		if outer.Function = symbol; symbol == "" {
			return nil
		}
	}
	for i := range frames {
		frames[i].Function = Readable(cmp.Or(frames[i].Function, "(inlined)"))
	}
	return frames
}
