package symbolize

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"path/filepath"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

// DebugFile returns the separate debug file of the file at path, or nil. As gdb
// does, it looks by build ID under each root, and then by .gnu_debuglink.
// The file that it returns stays held.
func DebugFile(f *elffile.File, path string, roots []string) *elffile.File {
	var candidates []string
	link, _ := f.Content(".gnu_debuglink")
	name, _, _ := bytes.Cut(link, []byte{0})
	folder, base := filepath.Dir(path), filepath.Base(string(name))
	for _, root := range roots {
		if len(f.BuildID) > 2 {
			candidates = append(candidates, filepath.Join(root, ".build-id", f.BuildID[:2], f.BuildID[2:]+".debug"))
		}
		candidates = append(candidates, filepath.Join(root, folder, base))
	}
	for _, candidate := range append(candidates, filepath.Join(folder, base), filepath.Join(folder, ".debug", base)) {
		held, err := elffile.Hold(candidate)
		if err != nil {
			continue
		}
		// Another build's names would be wrong ones.
		if debug, err := elffile.New(held); err == nil && debug.BuildID == f.BuildID && (f.BuildID != "" || matchesDebugLink(io.NewSectionReader(held, 0, held.Size()), link)) {
			return debug
		}
		held.Close()
	}
	return nil
}

// matchesDebugLink compares a file with the checksum that ends a .gnu_debuglink.
func matchesDebugLink(file io.Reader, link []byte) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, file)
	return err == nil && len(link) > 4 && sum.Sum32() == binary.LittleEndian.Uint32(link[len(link)-4:])
}
