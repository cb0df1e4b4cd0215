// Package branches finds where the calls and jumps of an ELF file lead, on x86-64 and arm64.
//
// It matches bytes and does not disassemble, so it may take data for a branch. Callers believe a branch only if it leads to a function's start.
package branches

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// Target is where a branch leads: to an address in the same file, or through the loader to a symbol.
type Target struct {
	Address uint64
	Symbol  string
}

// Jump is a branch that leaves no return address.
type Jump struct {
	At uint64 // within the instruction, but not its first byte
	Target
}

// File is safe for concurrent use.
type File struct {
	file    *elffile.File
	imports map[uint64]string // by the address of their word in the global offset table
	exports map[string]uint64
}

// Read takes what it can from a damaged file.
func Read(file *elffile.File) (f *File) {
	const relocationSize = 24
	f = &File{file, map[uint64]string{}, map[string]uint64{}}
	defer elffile.Guard(new(error))
	symbols, _ := file.DynamicSymbols()
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF {
			f.exports[s.Name] = s.Value
		}
	}
	for _, name := range []string{".rela.plt", ".rela.dyn"} {
		table, _ := file.Content(name)
		for r := range slices.Chunk(table, relocationSize) {
			if i := int(binary.LittleEndian.Uint32(r[12:])); i > 0 && i <= len(symbols) && elf.ST_TYPE(symbols[i-1].Info) != elf.STT_OBJECT {
				f.imports[binary.LittleEndian.Uint64(r)] = symbols[i-1].Name
			}
		}
	}
	return f
}

// Export returns the address of a function that other files can call.
func (f *File) Export(symbol string) (address uint64, ok bool) {
	address, ok = f.exports[symbol]
	return address, ok
}

// CallBefore returns the target of the call with a return address, unless that was through a pointer.
func (f *File) CallBefore(next uint64) (Target, bool) {
	const longest = 6
	code := f.file.LoadedAt(next-longest, longest)
	switch {
	case len(code) < longest:
	case f.file.Machine == elf.EM_AARCH64:
		if word := binary.LittleEndian.Uint32(code[2:]); word>>26 == 0x25 {
			return f.direct(next - 4 + immediate26(word))
		}
	case code[1] == 0xe8:
		return f.direct(next + relative32(code[2:]))
	case code[0] == 0xff && code[1] == 0x15:
		return f.through(next + relative32(code[2:]))
	}
	return Target{}, false
}

// JumpsOut returns the jumps that may lead out of the code between two addresses.
func (f *File) JumpsOut(start, end uint64) (jumps []Jump) {
	const longestFunction = 64 << 10
	code := f.file.LoadedAt(start, min(end-start, longestFunction))
	for i := range code {
		at := start + uint64(i)
		to, isWord, ok := f.jumpAt(code[i:], at)
		if !ok || !isWord && to >= start && to < end {
			continue
		}
		follow := f.direct
		if isWord {
			follow = f.through
		}
		if target, ok := follow(to); ok {
			jumps = append(jumps, Jump{at + 1, target})
		}
	}
	return jumps
}

// jumpAt returns where the code at an address jumps to, or the address of the word that says so.
func (f *File) jumpAt(code []byte, at uint64) (to uint64, isWord, ok bool) {
	switch {
	case f.file.Machine == elf.EM_AARCH64:
		if at%4 == 0 && len(code) >= 4 && code[3]>>2 == 0x05 {
			return at + immediate26(binary.LittleEndian.Uint32(code)), false, true
		}
	case len(code) >= 2 && code[0] == 0xeb:
		return at + 2 + uint64(int8(code[1])), false, true
	case len(code) >= 5 && code[0] == 0xe9:
		return at + 5 + relative32(code[1:]), false, true
	case len(code) >= 6 && code[0] == 0x0f && code[1]&0xf0 == 0x80: // on a condition
		return at + 6 + relative32(code[2:]), false, true
	case len(code) >= 6 && code[0] == 0xff && code[1] == 0x25:
		return at + 6 + relative32(code[2:]), true, true
	}
	return 0, false, false
}

func relative32(code []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(code))) }

func immediate26(word uint32) uint64 { return uint64(int32(word<<6) >> 4) }

func (f *File) through(word uint64) (Target, bool) {
	symbol, ok := f.imports[word]
	return Target{Symbol: symbol}, ok
}

// direct looks through a stub of the procedure linkage table.
func (f *File) direct(address uint64) (Target, bool) {
	const stubSize = 16
	isTable := func(s *elf.Section) bool { return address-s.Addr < s.Size && strings.HasPrefix(s.Name, ".plt") }
	if !slices.ContainsFunc(f.file.Sections, isTable) {
		return Target{Address: address}, true
	}
	stub := f.file.LoadedAt(address, stubSize)
	for i := range stub {
		at := address + uint64(i)
		if word, isWord, _ := f.jumpAt(stub[i:], at); isWord {
			return f.through(word)
		}
		if f.file.Machine == elf.EM_AARCH64 && i%4 == 0 && i+8 <= len(stub) && stub[i+3]&0x9f == 0x90 {
			page, load := binary.LittleEndian.Uint32(stub[i:]), binary.LittleEndian.Uint32(stub[i+4:]) // adrp and ldr
			pages := int32(page>>5<<2|page>>29&3) << 11 >> 11
			return f.through(at&^0xfff + uint64(int64(pages)<<12) + uint64(load>>10&0xfff)*8)
		}
	}
	return Target{}, false
}
