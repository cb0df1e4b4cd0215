// Package elffile reads ELF files that may be damaged, hostile or rewritten
// while they are open. Every read is bounded, and no fault in one is a panic.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
)

// MaxSection bounds what is read of one kind of data, after decompression.
const MaxSection = 1 << 30

// File is an ELF file.
type File struct {
	*elf.File
	// BuildID is in hexadecimal, or empty.
	BuildID string
}

// Guard turns a panic into an error, for use with defer. The standard
// library's ELF and DWARF readers are not hardened against bad input.
func Guard(err *error) {
	if problem := recover(); problem != nil {
		*err = fmt.Errorf("it is malformed (%v)", problem)
	}
}

// New reads the headers of a file.
func New(r io.ReaderAt) (f *File, err error) {
	defer Guard(&err)
	parsed, err := elf.NewFile(r)
	if err != nil {
		// The loader needs no section headers, so a running program's may be anything.
		var retry error
		parsed, retry = elf.NewFile(withoutSections{r})
		if retry != nil {
			return nil, err
		}
	}
	f = &File{File: parsed}
	f.BuildID = f.buildID()
	return f, nil
}

// withoutSections hides a 64-bit file's section headers.
type withoutSections struct{ io.ReaderAt }

func (w withoutSections) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	for i := range p[:n] {
		if at := offset + int64(i); at >= 0x28 && at < 0x30 || at >= 0x3c && at < 0x40 { // e_shoff, e_shnum, e_shstrndx
			p[i] = 0
		}
	}
	return n, err
}

// Segment returns the content of a segment from an offset on, up to a limit.
func Segment(p *elf.Prog, offset, limit uint64) []byte {
	if offset > p.Filesz || p.Filesz > 1<<62 {
		return nil
	}
	data, _ := io.ReadAll(io.NewSectionReader(p, int64(offset), int64(min(p.Filesz-offset, limit))))
	return data
}

// LoadedAt returns what the file loads from an address on, up to a limit, or nil.
func (f *File) LoadedAt(address, limit uint64) []byte {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return Segment(p, address-p.Vaddr, limit)
		}
	}
	return nil
}

// Content returns the content of the section with the given name, or nil.
func (f *File) Content(name string) (data []byte, address uint64) {
	var err error
	defer Guard(&err)
	s := f.Section(name)
	if s == nil || s.Type == elf.SHT_NOBITS || s.Size > MaxSection {
		return nil, 0
	}
	data, err = s.Data()
	if err != nil {
		return nil, 0
	}
	return data, s.Addr
}

func (f *File) buildID() string {
	const buildIDNote = 3
	// In a separate debug file, only the section says truly where the note is.
	notes, _ := f.Content(".note.gnu.build-id")
	candidates := [][]byte{notes}
	for _, p := range f.Progs {
		if p.Type == elf.PT_NOTE && len(candidates) < 16 {
			candidates = append(candidates, Segment(p, 0, 1<<16))
		}
	}
	for _, notes := range candidates {
		for len(notes) >= 16 {
			word := func(i int) int { return int(binary.LittleEndian.Uint32(notes[4*i:])) }
			content := 12 + (word(0)+3)&^3
			if content+word(1) > len(notes) {
				break
			}
			if word(2) == buildIDNote && word(1) <= 32 && bytes.Equal(notes[12:content], []byte("GNU\x00")) {
				return hex.EncodeToString(notes[content : content+word(1)])
			}
			notes = notes[min(len(notes), content+(word(1)+3)&^3):]
		}
	}
	return ""
}
