// Package stacks turns the raw samples of a node's processes into named call stacks.
//
// A Sampler reads one process. It adds its stacks to the Tree of its job, which names them from the Modules of the node.
// What else needs the address of a sample has a file here too: counters, replays of hot kernels, and waits for the GPU.
package stacks

import (
	"cmp"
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

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/branches"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/symbolize"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/unwind"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// cLibrary matches the files whose DWARF is not read. It would delay every
// job's end, and split sin into helpers that nobody has heard of.
var cLibrary = regexp.MustCompile(`^(lib(c|m|mvec|pthread)[.-](so|2)|ld-)`)

// module is a file of code. Its parts are read when first needed.
type module struct {
	path        string
	profiler    bool // it is our own library
	cLibrary    bool
	interpreter bool
	openMP      bool    // it is a runtime of OpenMP
	script      *script // nil unless it is a file of Python

	file     func() (*elffile.File, error)
	rules    func() *unwind.Table
	names    func() (*symbolize.Table, error)
	branches func() *branches.File // nil if the file cannot be read
	// evaluators returns the parts of CPython's function that runs bytecode.
	evaluators  func() []symbolize.Symbol
	queries     func() []symbolize.Symbol // see queriesOf
	retries     func() []symbolize.Symbol // see retriesOf
	unsureJumps sync.Map                  // see noteJumps

	held       *elffile.Held // nil if there is no file to read
	fallbackID string        // stands for a build ID that the file lacks
}

// newModule describes the file at path, whose content is r unless there is a problem.
func newModule(path string, r io.ReaderAt, problem error, debugRoots []string) *module {
	m := &module{path: path, profiler: filepath.Base(path) == "libgprof-mpi.so"}
	m.cLibrary, m.interpreter = cLibrary.MatchString(filepath.Base(path)), isInterpreter(path)
	m.openMP, m.queries, m.retries = profile.IsOpenMPRuntime(path), queriesOf(m), retriesOf(m)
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
		return symbolize.New(f, symbolize.Search{Path: path, Roots: debugRoots}, !m.cLibrary && !m.interpreter)
	})
	m.branches = sync.OnceValue(func() *branches.File {
		if f, err := m.file(); err == nil {
			return branches.Read(f)
		}
		return nil
	})
	m.evaluators = sync.OnceValue(func() []symbolize.Symbol {
		const name = "_PyEval_EvalFrameDefault"
		if m.exports(name) {
			names, _ := m.names() // framesAt reports the problem
			return names.WithPrefix(name)
		}
		return nil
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
	if m.script != nil {
		return m.script.framesAt(address), nil
	}
	names, problem := m.names()
	if names != nil {
		frames = m.withoutUnsureLine(names.Frames(address), address)
		problem = cmp.Or(problem, names.Missing())
	}
	if frames == nil {
		if start, _, ok := m.rules().Function(address); ok {
			frames = []profile.Frame{{Function: m.nameOfUnnamed(start)}}
		}
	}
	return frames, problem
}

// isExecutable tells a program from a library by its loader, since both may be position-independent.
func isExecutable(f *elffile.File) bool {
	return slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// nameOfUnnamed knows the entry of a stripped program, which is no code of the user's.
func (m *module) nameOfUnnamed(start uint64) string {
	if f, err := m.file(); err == nil && f.Entry == start && isExecutable(f) {
		return "_start"
	}
	return fmt.Sprintf("%s+%#x", filepath.Base(m.path), start)
}
