package symbolize

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"path/filepath"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// Search says where the debug files of an ELF file are looked for. Those that are found stay held.
type Search struct {
	Path  string   // of that file
	Roots []string // such as /usr/lib/debug
}

func (s Search) byBuildID(id string) (paths []string) {
	for _, root := range s.Roots {
		if len(id) > 2 {
			paths = append(paths, filepath.Join(root, ".build-id", id[:2], id[2:]+".debug"))
		}
	}
	return paths
}

// firstFile returns the first that can be read and fits, with its path, or nil. Another build's names would be wrong ones.
func firstFile(paths []string, fits func(*elffile.File, *elffile.Held) bool) (*elffile.File, string) {
	for _, path := range paths {
		held, err := elffile.Hold(path)
		if err != nil {
			continue
		}
		if f, err := elffile.New(held); err == nil && fits(f, held) {
			return f, path
		}
		held.Close()
	}
	return nil, ""
}

// debugFile returns a file's separate debug file and its path, or nil. As gdb does, it looks by build ID, and then by .gnu_debuglink.
func (s Search) debugFile(f *elffile.File) (*elffile.File, string) {
	link, _ := f.Content(".gnu_debuglink")
	name, _, _ := bytes.Cut(link, []byte{0})
	folder, base := filepath.Dir(s.Path), filepath.Base(string(name))
	candidates := s.byBuildID(f.BuildID)
	for _, root := range s.Roots {
		candidates = append(candidates, filepath.Join(root, folder, base))
	}
	candidates = append(candidates, filepath.Join(folder, base), filepath.Join(folder, ".debug", base))
	return firstFile(candidates, func(debug *elffile.File, held *elffile.Held) bool {
		return debug.BuildID == f.BuildID && (f.BuildID != "" || matchesDebugLink(io.NewSectionReader(held, 0, held.Size()), link))
	})
}

// sharedFile returns the file into which dwz has moved what the debug data at a path has in common with others'.
// The name is empty if there is no such file, and the file nil if it is not found.
func (s Search) sharedFile(f *elffile.File, path string) (shared *elffile.File, name string) {
	link, _ := f.Content(".gnu_debugaltlink")
	text, id, _ := bytes.Cut(link, []byte{0})
	fits := func(shared *elffile.File, _ *elffile.Held) bool { return shared.BuildID == hex.EncodeToString(id) }
	if link == nil { // DWARF 5 has a section of its own for this
		text, id = supplementOf(f)
		fits = func(shared *elffile.File, _ *elffile.Held) bool {
			_, own := supplementOf(shared)
			return bytes.Equal(own, id)
		}
	}
	name = string(text)
	if name == "" {
		return nil, ""
	}
	resolved, _ := filepath.EvalSymlinks(path)
	folder := filepath.Dir(cmp.Or(resolved, path))
	candidates := append(s.byBuildID(hex.EncodeToString(id)), filepath.Join(folder, name), filepath.Join(folder, filepath.Base(name)))
	if filepath.IsAbs(name) {
		candidates = append(candidates, name)
		for _, root := range s.Roots {
			candidates = append(candidates, filepath.Join(root, strings.TrimPrefix(name, "/usr/lib/debug")))
		}
	}
	shared, _ = firstFile(candidates, fits)
	return shared, name
}

// supplementOf returns the name and the checksum in .debug_sup, which follow a version and a flag.
func supplementOf(f *elffile.File) (name, checksum []byte) {
	section, _ := f.Content(".debug_sup")
	name, checksum, _ = bytes.Cut(section[min(len(section), 3):], []byte{0})
	return name, checksum
}

// matchesDebugLink compares a file with the checksum that ends a .gnu_debuglink.
func matchesDebugLink(file io.Reader, link []byte) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, file)
	return err == nil && len(link) > 4 && sum.Sum32() == binary.LittleEndian.Uint32(link[len(link)-4:])
}
