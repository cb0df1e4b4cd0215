package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// interpreterFile matches the executables and libraries that hold a Python and nothing else.
var interpreterFile = regexp.MustCompile(`^(lib)?(python|pypy)[0-9.]*[a-z]?(-dbg|-c)?(\.so[0-9.]*)?$`)

// codeNotKept is the file and function of the frames whose code had no room in the rank.
const codeNotKept = "[Python code not kept]"

// script holds the frames that have been seen in a file of Python, by their addresses.
type script struct {
	mutex  sync.Mutex
	frames map[uint64]profile.Frame
}

func (s *script) framesAt(address uint64) []profile.Frame {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return []profile.Frame{s.frames[address]}
}

// scriptAt returns the module of a file of Python.
func (ms *Modules) scriptAt(path string) *module {
	ms.mutex.Lock()
	defer ms.mutex.Unlock()
	if i := slices.IndexFunc(ms.byPath[path], func(m *module) bool { return m.script != nil }); i >= 0 {
		return ms.byPath[path][i]
	}
	m := newModule(path, nil, errors.New("it is no ELF file"), nil)
	m.script = &script{frames: map[uint64]profile.Frame{}}
	ms.byPath[path], ms.scripts = append(ms.byPath[path], m), append(ms.scripts, path)
	return m
}

func (ms *Modules) scriptPaths() []string {
	ms.mutex.Lock()
	defer ms.mutex.Unlock()
	return slices.Clone(ms.scripts)
}

// pythonAddress gives a frame an address that is the same on every node.
func (ms *Modules) pythonAddress(f intercept.PythonFrame) codeAddress {
	f.Height = 0
	if known, ok := ms.pythonAddresses.Load(f); ok {
		return known.(codeAddress)
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, f.Function, f.FirstLine, f.Line, f.Digest)
	at := codeAddress{ms.scriptAt(cmp.Or(f.File, codeNotKept)), hash.Sum64() >> 18}
	at.module.script.mutex.Lock()
	defer at.module.script.mutex.Unlock()
	at.module.script.frames[at.address] = frameOfPython(f)
	ms.pythonAddresses.Store(f, at)
	return at
}

func frameOfPython(f intercept.PythonFrame) profile.Frame {
	if f.Function == "" {
		return profile.Frame{Function: codeNotKept}
	}
	name, isModule := strings.ReplaceAll(f.Function, "<locals>.", ""), f.Function == "<module>"
	return profile.Frame{Function: name, File: f.File, Line: f.Line, Declared: profile.Declaration{
		File: f.File, Line: f.FirstLine, Number: fmt.Sprint(f.Digest),
		Repeated: isModule, Anonymous: !isModule && strings.HasSuffix(name, ">"),
	}}
}

// runsPython reports whether an address is in the function that runs bytecode.
func (p codeAddress) runsPython() bool {
	if p.module == nil {
		return false
	}
	for _, s := range p.module.evaluators() {
		if p.address-s.Start < s.Size {
			return true
		}
	}
	return false
}

func isInterpreter(path string) bool { return interpreterFile.MatchString(filepath.Base(path)) }

// placeByCount gives heights to frames that lack them. Up to Python 3.10, each has a native frame of its own that runs it.
// Later, or if some of those cannot be told, the remaining ones go with the innermost.
func placeByCount(native []codeAddress, heights []uint64, python []intercept.PythonFrame) {
	var evaluators []uint64
	for i, at := range native {
		if at.runsPython() {
			evaluators = append(evaluators, heights[i])
		}
	}
	if len(evaluators) != len(python) {
		if i := slices.IndexFunc(native, func(at codeAddress) bool { return at.module != nil && at.module.interpreter }); i >= 0 {
			evaluators = heights[i : i+1]
		}
	}
	for i := range python {
		python[i].Height = 1 << 62
		if len(evaluators) > 0 {
			python[i].Height = evaluators[min(i, len(evaluators)-1)]
		}
	}
}

// withPython appends a stack in which Python's frames have taken the place of the interpreter's. All lists start with the innermost.
func (ms *Modules) withPython(stack, native []codeAddress, heights []uint64, python []intercept.PythonFrame) []codeAddress {
	if len(python) == 0 {
		return append(stack, native...)
	}
	if python[0].Height == 0 {
		placeByCount(native, heights, python)
	}
	for i, at := range native {
		for ; len(python) > 0 && python[0].Height < heights[i]; python = python[1:] {
			stack = append(stack, ms.pythonAddress(python[0]))
		}
		if at.module == nil || !at.module.interpreter {
			stack = append(stack, at)
		}
	}
	for _, f := range python {
		stack = append(stack, ms.pythonAddress(f))
	}
	return stack
}

// pythonSamples counts the samples in an interpreter.
type pythonSamples struct{ withFrames, without int }

func (c *pythonSamples) count(native []codeAddress, python []intercept.PythonFrame) {
	if len(python) > 0 {
		c.withFrames++
	} else if slices.ContainsFunc(native, func(at codeAddress) bool { return at.module != nil && at.module.interpreter }) {
		c.without++
	}
}

// unread reports whether the interpreter is one that we do not know. One that we know has no frames only as it starts and ends.
func (c *pythonSamples) unread() bool {
	const fewest = 10
	return c.withFrames == 0 && c.without >= fewest
}
