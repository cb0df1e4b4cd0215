//go:build linux

package intercept

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
)

const checksumSize = 8

// checksum is two different CRCs, which every job works out over a megabyte or two. It guards
// against accidents only: the cache's permissions keep other users out.
type checksum struct{ ieee, castagnoli uint32 }

func (c *checksum) Write(data []byte) (int, error) {
	c.ieee = crc32.Update(c.ieee, crc32.IEEETable, data)
	c.castagnoli = crc32.Update(c.castagnoli, crc32.MakeTable(crc32.Castagnoli), data)
	return len(data), nil
}

func (c *checksum) sum() []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(c.ieee)<<32|uint64(c.castagnoli))
}

// withChecksum appends a library's checksum, which the loader ignores.
// Preloading a truncated library would kill every program with SIGBUS.
func withChecksum(library []byte) []byte {
	var c checksum
	_, _ = c.Write(library)
	return append(library, c.sum()...)
}

func hasChecksum(library io.Reader, size int64) bool {
	var c checksum
	if _, err := io.CopyN(&c, library, size-checksumSize); err != nil || size <= checksumSize {
		return false
	}
	stored, _ := io.ReadAll(library)
	return bytes.Equal(stored, c.sum())
}

// intact reports whether the library at path may be preloaded.
func intact(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	return err == nil && hasChecksum(f, info.Size()) && othersCanChange(path) == ""
}
