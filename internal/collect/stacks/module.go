// Package stacks turns the raw samples of a node's processes into named call stacks.
//
// A Sampler reads one process. It adds its stacks to the Tree of its job, which names them from the Modules of the node.
// What else needs the address of a sample has a file here too: counters, replays of hot kernels, and waits for the GPU.
package stacks

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/symbolize"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/unwind"
	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// cLibrary matches the files whose DWARF is not read. It would delay every
// job's end, and split sin into helpers that nobody has heard of.
var cLibrary = regexp.MustCompile(`^(lib(c|m|mvec|pthread)[.-](so|2)|ld-)`)

// module is a file of code. Its parts are read when first needed.
type module struct {
	path     string
	profiler bool // it is our own library
	file     func() (*elffile.File, error)
	rules    func() *unwind.Table
	names    func() (*symbolize.Table, error)

	held       *elffile.Held // nil if there is no file to read
	fallbackID string        // stands for a build ID that the file lacks
}

// newModule describes the file at path, whose content is r unless there is a problem.
func newModule(path string, r io.ReaderAt, problem error, debugRoots []string) *module {
	m := &module{path: path, profiler: filepath.Base(path) == "libgprof-mpi.so"}
	m.file = sync.OnceValues(func() (*elffile.File, error) {
		if problem != nil {
			return nil, problem
		}
		return elffile.New(r)
	})
	m.rules = sync.OnceValue(func() *unwind.Table { return unwind.Parse(m.frameData()) })
	m.names = sync.OnceValues(func() (*symbolize.Table, error) {
		f, err := m.file()
		if err != nil {
			return nil, err
		}
		withSource := !cLibrary.MatchString(filepath.Base(path))
		return symbolize.New(f, symbolize.DebugFile(f, path, debugRoots), withSource)
	})
	return m
}

// frameData returns .eh_frame and its address.
func (m *module) frameData() ([]byte, uint64) {
	f, err := m.file()
	if err != nil {
		return nil, 0
	}
	if data, address := f.Content(".eh_frame"); data != nil {
		return data, address
	}
	// Without section headers, find it as the C++ runtime does.
	i := slices.IndexFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_EH_FRAME })
	if i < 0 {
		return nil, 0
	}
	if address, ok := unwind.Locate(elffile.Segment(f.Progs[i], 0, 16), f.Progs[i].Vaddr); ok {
		return f.LoadedAt(address, elffile.MaxSection), address
	}
	return nil, 0
}

// addressOf returns the file's own address for an offset in it, where code is mapped from.
func (m *module) addressOf(offset uint64) uint64 {
	f, err := m.file()
	if err != nil {
		return offset
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset >= p.Off&^uint64(os.Getpagesize()-1) && offset < p.Off+p.Filesz {
			return offset - p.Off + p.Vaddr
		}
	}
	return offset
}

// inSection reports whether an address is in a section whose name starts with a prefix.
func (m *module) inSection(prefix string, address uint64) bool {
	f, err := m.file()
	holds := func(s *elf.Section) bool { return address-s.Addr < s.Size && strings.HasPrefix(s.Name, prefix) }
	return err == nil && slices.ContainsFunc(f.Sections, holds)
}

func (m *module) describe() profile.Module {
	d := profile.Module{Path: m.path, BuildID: m.fallbackID}
	if f, err := m.file(); err == nil && f.BuildID != "" {
		d.BuildID = f.BuildID
	}
	return d
}

// outdated reports whether a new mapping with the module's inode and path is of other code.
func (m *module) outdated(deleted bool) bool {
	if m.held != nil {
		return m.held.Changed()
	}
	// A file that was gone before it could be held may have left its inode to the next.
	_, err := m.file()
	return errors.Is(err, errReplaced) && !deleted
}

// readAhead reads a plugin's names while it is loaded: once closed, it may be overwritten.
// A large one is left for later, because the process may be waiting in dlclose.
func (m *module) readAhead() {
	const largest = 32 << 20
	if m.held != nil && m.held.Size() <= largest && unix.Access(m.path, unix.W_OK) == nil {
		m.rules()
		_, _ = m.names() // framesAt reports any problem
	}
}

// framesAt names an address. A function without a name is called after its start.
func (m *module) framesAt(address uint64) (frames []profile.Frame, problem error) {
	names, problem := m.names()
	if names != nil {
		frames = names.Frames(address)
	}
	if frames == nil {
		if start, _, ok := m.rules().Function(address); ok {
			frames = []profile.Frame{{Function: fmt.Sprintf("%s+%#x", filepath.Base(m.path), start)}}
		}
	}
	return frames, problem
}

// Modules holds the files that a node's processes have mapped, each once.
type Modules struct {
	debugRoots []string

	mutex  sync.Mutex
	byFile map[string]*module // the latest, by device, inode and path
	byPath map[string][]*module

	// unwinding guards the modules' rules, and buffer.
	unwinding sync.Mutex
	buffer    []byte
}

// NewModules returns an empty set, which looks for debug files under the given folders.
func NewModules(debugRoots []string) *Modules {
	return &Modules{debugRoots: debugRoots, byFile: map[string]*module{}, byPath: map[string][]*module{}}
}

const (
	vdso = "[vdso]"
	// deletedSuffix follows the path of a mapped file that has lost its name.
	deletedSuffix = " (deleted)"
)

var errReplaced = errors.New("it was deleted or replaced during the run")

// mapped returns the module behind a mapping of the process pid. The file is opened
// now and held, so that replacing it later costs nothing.
func (ms *Modules) mapped(pid int, mapping codeMapping) *module {
	ms.mutex.Lock()
	defer ms.mutex.Unlock()
	path, deleted := strings.CutSuffix(mapping.path, deletedSuffix)
	if m := ms.byFile[mapping.file]; m != nil && !m.outdated(deleted) {
		return m
	}
	var m *module
	exe := fmt.Sprintf("/proc/%d/exe", pid)
	switch target, _ := os.Readlink(exe); {
	case path == vdso:
		content, err := ownVDSO()
		m = newModule(path, content, err, nil)
	case target == mapping.path:
		m = ms.hold(path, exe)
	case deleted:
		m = newModule(path, nil, errReplaced, nil)
	default:
		m = ms.hold(path, path)
	}
	if len(ms.byPath[path]) > 0 {
		// A result tells the files of one path apart by their build IDs alone.
		m.fallbackID = fmt.Sprintf("%016x", time.Now().UnixNano())
	}
	ms.byFile[mapping.file] = m
	ms.byPath[path] = append(ms.byPath[path], m)
	return m
}

// hold returns a new module for the file at path, which it opens as source.
func (ms *Modules) hold(path, source string) *module {
	held, err := elffile.Hold(source)
	m := newModule(path, held, err, ms.debugRoots)
	m.held = held
	return m
}

// lookup returns the module that a result's entry stands for.
func (ms *Modules) lookup(wanted profile.Module) *module {
	ms.mutex.Lock()
	candidates := slices.Clone(ms.byPath[wanted.Path])
	ms.mutex.Unlock()
	// Copies of one build may have taken turns at the path, and not all are still readable.
	var unreadable *module
	for _, m := range candidates {
		if m.describe().BuildID != wanted.BuildID {
			continue
		}
		if _, err := m.names(); err == nil {
			return m
		}
		unreadable = m
	}
	if unreadable != nil {
		return unreadable
	}

	// MPI was called from a library in which no sample fell.
	m := ms.hold(wanted.Path, wanted.Path)
	if m.held != nil && m.describe().BuildID != wanted.BuildID {
		m.held.Close()
		m = newModule(wanted.Path, nil, errReplaced, nil)
	}
	m.fallbackID = wanted.BuildID
	ms.mutex.Lock()
	defer ms.mutex.Unlock()
	ms.byPath[wanted.Path] = append(ms.byPath[wanted.Path], m)
	return m
}

// ownVDSO copies our own vDSO. Every process of a kernel has the same one.
func ownVDSO() (io.ReaderAt, error) {
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	for _, mapping := range parseCodeMappings(procmaps.Read(os.Getpid())) {
		if mapping.path == vdso {
			image := make([]byte, mapping.end-mapping.start)
			_, err := memory.ReadAt(image, int64(mapping.start))
			return bytes.NewReader(image), err
		}
	}
	return nil, os.ErrNotExist
}
