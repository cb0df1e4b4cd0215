package elffile

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"

	"github.com/gprof-mpi/gprof-mpi/internal/host/descriptors"
)

// errChanged says that a file is no longer the one that was loaded.
var errChanged = errors.New("it was changed during the run")

// Held is a file whose content stays readable when its name is given to another.
//
// It keeps a descriptor while those are plenty, and otherwise a mapping. If there is no room
// for that either, it opens the path for each read, and so does depend on the name.
type Held struct {
	path   string
	opened os.FileInfo
	// headSum covers the headers and the build ID. It tells of a change that has kept the size and the time.
	headSum uint32

	file  *os.File // or nil
	image []byte   // or nil
}

// Hold opens a regular file, and never blocks on anything else.
func Hold(path string) (*Held, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	h := &Held{path: path, opened: info, headSum: sumOfHead(file)}
	if descriptors.MayKeepConvenient(int(file.Fd())) {
		h.file = file
		return h, nil
	}
	defer file.Close()
	h.image = mapIfRoom(file, info.Size())
	return h, nil
}

func openRegular(path string) (*os.File, os.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, nil, errors.New("it is not a regular file")
	}
	return file, info, nil
}

func sumOfHead(r io.ReaderAt) uint32 {
	head := make([]byte, 4096)
	n, _ := r.ReadAt(head, 0) // a file may be shorter
	return crc32.ChecksumIEEE(head[:n])
}

// What all held files have mapped.
var mappedFiles, mappedBytes atomic.Int64

// mapIfRoom returns nil rather than take what Go's heap needs to grow.
func mapIfRoom(file *os.File, size int64) []byte {
	const maxFiles = 1 << 15 // half of the kernel's default for a process
	var space syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_AS, &space) // or else it is 0, and nothing is mapped
	if mappedFiles.Load() >= maxFiles || uint64(mappedBytes.Load()+size) > space.Cur/8 {
		return nil
	}
	image, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	mappedFiles.Add(1)
	mappedBytes.Add(size)
	return image
}

// Close lets go of the file, which must not be read afterwards.
func (h *Held) Close() {
	h.file.Close() // it may be nil
	if h.image != nil {
		_ = syscall.Munmap(h.image) // it is ours, and whole
		mappedFiles.Add(-1)
		mappedBytes.Add(-h.Size())
	}
}

// Size returns the length that the file had when it was opened.
func (h *Held) Size() int64 { return h.opened.Size() }

// Changed reports whether the content can no longer be read as it was.
func (h *Held) Changed() bool { return sumOfHead(h) != h.headSum }

// ReadAt fails once the file has been written to.
func (h *Held) ReadAt(p []byte, offset int64) (int, error) {
	if h.image != nil {
		return h.readImage(p, offset)
	}
	file := h.file
	if file == nil {
		var err error
		file, _, err = openRegular(h.path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
	}
	n, err := file.ReadAt(p, offset)
	if now, statErr := file.Stat(); statErr != nil || !os.SameFile(now, h.opened) || h.writtenSince(now) {
		return 0, errChanged
	}
	return n, err
}

func (h *Held) writtenSince(now os.FileInfo) bool {
	return now.Size() != h.opened.Size() || !now.ModTime().Equal(h.opened.ModTime())
}

func (h *Held) readImage(p []byte, offset int64) (n int, err error) {
	// Reading a file that has been cut short raises SIGBUS.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			n, err = 0, errChanged
		}
	}()
	image := bytes.NewReader(h.image)
	n, err = image.ReadAt(p, offset)
	// Once the path leads elsewhere, only the head can tell of a change.
	now, statErr := os.Stat(h.path)
	stillNamed := statErr == nil && os.SameFile(now, h.opened)
	if stillNamed && h.writtenSince(now) || !stillNamed && sumOfHead(image) != h.headSum {
		return 0, errChanged
	}
	return n, err
}
