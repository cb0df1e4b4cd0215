package stacks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Modules holds the files that a node's processes have mapped, each once.
type Modules struct {
	debugRoots []string

	mutex   sync.Mutex
	byFile  map[string]*module // the latest, by device, inode and path
	byPath  map[string][]*module
	scripts []string // the paths of the files of Python

	pythonAddresses sync.Map // see pythonAddress
	tailCalls       sync.Map // the frames that each call lacks

	// unwinding guards the modules' rules, and the rest.
	unwinding   sync.Mutex
	streamCalls map[codeAddress]bool // see streamFrames
	buffer      []byte
}

// NewModules returns an empty set, which looks for debug files under the given folders.
func NewModules(debugRoots []string) *Modules {
	return &Modules{debugRoots: debugRoots, byFile: map[string]*module{}, byPath: map[string][]*module{}, streamCalls: map[codeAddress]bool{}}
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

// allMapped returns the latest module of each file that a process has mapped.
func (ms *Modules) allMapped() []*module {
	ms.mutex.Lock()
	defer ms.mutex.Unlock()
	return slices.Collect(maps.Values(ms.byFile))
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
		if len(candidates) == 1 {
			return m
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
