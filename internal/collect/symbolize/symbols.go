package symbolize

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// symbols holds a file's functions by address. It makes no string until one is asked for,
// because a job's end waits for these tables, and needs few of their names.
type symbols struct {
	functions []symbol
	names     [][]byte // string tables
	// files holds the symbols that name a source file.
	files     []symbol
	namesakes namesakes
}

type symbol struct {
	start, size uint64
	table, name uint32 // an index of names, and an offset there
	file        int32  // 1 + an index of files, for a function that is local to one
}

// read adds the functions of a file's full table, or else of its dynamic one. Call sort after the last.
func (s *symbols) read(f *elffile.File) error {
	var first error
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		if section := f.SectionByType(kind); section != nil && section.Size > 0 {
			err := s.readSection(f, section)
			first = cmp.Or(first, err)
			if err == nil {
				break
			}
		}
	}
	return first
}

func (s *symbols) readSection(f *elffile.File, section *elf.Section) (err error) {
	defer elffile.Guard(&err)
	if f.Class != elf.ELFCLASS64 || section.Size%elf.Sym64Size != 0 || section.Link == 0 || int(section.Link) >= len(f.Sections) {
		return errors.New("its symbol table is malformed")
	}
	if max(section.Size, f.Sections[section.Link].Size) > elffile.MaxSection {
		return errors.New("its symbol table exceeds 1 GiB")
	}
	entries, err := section.Data()
	if err != nil {
		return err
	}
	names, err := f.Sections[section.Link].Data()
	if err != nil {
		return err
	}
	s.functions = slices.Grow(s.functions, len(entries)/elf.Sym64Size)
	var file int32
	for e := range slices.Chunk(entries, elf.Sym64Size) {
		found := symbol{start: f.ByteOrder.Uint64(e[8:]), size: f.ByteOrder.Uint64(e[16:]), table: uint32(len(s.names)), name: f.ByteOrder.Uint32(e)}
		defined := elf.SectionIndex(f.ByteOrder.Uint16(e[6:])) != elf.SHN_UNDEF
		named := int(found.name) < len(names) && names[found.name] != 0
		switch kind := elf.ST_TYPE(e[4]); {
		case kind == elf.STT_FILE && named:
			s.files = append(s.files, found)
			file = int32(len(s.files))
		case kind == elf.STT_FILE: // the linker's own, before the functions that it has hidden
			file = 0
		case kind == elf.STT_FUNC && defined && found.size > 0 && named:
			if elf.ST_BIND(e[4]) == elf.STB_LOCAL && elf.ST_VISIBILITY(e[5]) == elf.STV_DEFAULT {
				found.file = file
			}
			s.functions = append(s.functions, found)
		}
	}
	s.names = append(s.names, names)
	return nil
}

func (s *symbols) nameOf(f symbol) []byte {
	name, _, _ := bytes.Cut(s.names[f.table][f.name:], []byte{0})
	return name
}

func (s *symbols) sort() {
	slices.SortFunc(s.functions, func(a, b symbol) int { return cmp.Compare(a.start, b.start) })
}

// at returns the symbol that covers an address, or the zero one. The nearest one before it would be a guess.
func (s *symbols) at(address uint64) (found symbol, name string) {
	after := sort.Search(len(s.functions), func(i int) bool { return s.functions[i].start > address })
	for _, f := range slices.Backward(s.functions[:after]) {
		if f.start != s.functions[after-1].start {
			break
		}
		if alias := string(s.nameOf(f)); address-f.start < f.size && (name == "" || isPlainerName(alias, name)) {
			found, name = f, alias
		}
	}
	return found, name
}

// isPlainerName chooses between two names of one function.
func isPlainerName(a, b string) bool {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(cmp.Compare(underscores(a), underscores(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0
}
