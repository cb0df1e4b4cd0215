package stacks

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/branches"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A function that ends in a call jumps instead, and leaves no frame. It shows in the code: its caller's
// call instruction names it, and not the function that is next on the stack.

// callee is what is next on a stack: a function by its start, or else an MPI function.
type callee struct {
	start codeAddress
	mpi   string
}

// call is a frame and what it has led to.
type call struct {
	from codeAddress
	to   callee
}

// longestChain bounds the functions that jump one to the next.
const longestChain = 4

// withTailCalls appends a stack, given innermost first, with the frames that it lacks. The function is the MPI function that it ends in, or "".
func (ms *Modules) withTailCalls(into, stack []codeAddress, function string) []codeAddress {
	next := callee{mpi: function}
	for _, at := range stack {
		if next != (callee{}) && at.isProgramCode() {
			c := call{at, next}
			lacking, known := ms.tailCalls.Load(c)
			if !known {
				lacking, _ = ms.tailCalls.LoadOrStore(c, ms.framesLacking(c))
			}
			into = append(into, lacking.([]codeAddress)...)
		}
		into = append(into, at)
		next = callee{start: at.functionStart()}
	}
	return into
}

func (p codeAddress) isProgramCode() bool {
	return p.module != nil && p.module.script == nil && !p.module.cLibrary && !p.module.interpreter
}

// functionStart returns the zero value if that is not known.
func (p codeAddress) functionStart() codeAddress {
	if p.module != nil {
		if start, _, ok := p.module.rules().Function(p.address); ok {
			return codeAddress{p.module, start}
		}
	}
	return codeAddress{}
}

// framesLacking returns those between the two sides of a call, innermost first.
func (ms *Modules) framesLacking(c call) []codeAddress {
	code := c.from.module.branches()
	if code == nil {
		return nil
	}
	target, direct := code.CallBefore(c.from.address + 1)
	if !direct || c.to.isAt(c.from.module, target) {
		return nil
	}
	first := ms.functionAt(c.from.module, target, c.to)
	if first.module == nil {
		return nil
	}
	if chain := ms.chainOfJumps(first, c.to, longestChain); chain != nil {
		return chain
	}
	// It has jumped through a pointer. A cold part of it is no other function, and an MPI's own is not the caller.
	if c.to.mpi == "" && first.nameIs(c.to.start) || first.module.exports("PMPI_Init") {
		return nil
	}
	first.module.noteJumps(first.address+1, nil)
	return []codeAddress{{first.module, first.address + 1}}
}

// isAt reports whether a branch of some module leads straight to the callee.
func (c callee) isAt(from *module, target branches.Target) bool {
	switch {
	case c.mpi != "": // by any of its bindings
		return strings.Contains(strings.ToLower(target.Symbol), strings.ToLower(c.mpi))
	case target.Symbol == "":
		return c.start == codeAddress{from, target.Address}
	}
	return c.start == c.start.module.exported(target.Symbol)
}

func (m *module) exported(symbol string) codeAddress {
	if code := m.branches(); code != nil {
		if address, ok := code.Export(symbol); ok {
			return codeAddress{m, address}
		}
	}
	return codeAddress{}
}

func (m *module) exports(symbol string) bool { return m.exported(symbol).module != nil }

// functionAt returns the start of the function to which a branch leads, or the zero value.
// Only on the way to MPI is it worth reading the symbols of every library.
func (ms *Modules) functionAt(from *module, target branches.Target, to callee) (found codeAddress) {
	found = codeAddress{from, target.Address}
	if target.Symbol != "" {
		found = from.exported(target.Symbol)
	}
	if found.module == nil && to.start.isProgramCode() {
		found = to.start.module.exported(target.Symbol)
	}
	if found.module == nil && to.mpi != "" && !strings.Contains(strings.ToLower(target.Symbol), "mpi_") {
		found = ms.onlyExport(target.Symbol)
	}
	if !found.isProgramCode() || found.functionStart() != found {
		return codeAddress{}
	}
	return found
}

// onlyExport returns the zero value unless exactly one of the mapped files has a function.
func (ms *Modules) onlyExport(symbol string) codeAddress {
	found := slices.DeleteFunc(ms.allMapped(), func(m *module) bool { return !m.exports(symbol) })
	if len(found) != 1 {
		return codeAddress{}
	}
	return found[0].exported(symbol)
}

// chainOfJumps returns the jumps by which a function leads to the callee, innermost first.
// It returns nil if it finds no way, or ways through several functions.
func (ms *Modules) chainOfJumps(function codeAddress, to callee, most int) []codeAddress {
	m := function.module
	_, end, _ := m.rules().Function(function.address)
	ways := map[branches.Target][]uint64{}
	var straight []uint64
	for _, jump := range m.branches().JumpsOut(function.address, end) {
		if to.isAt(m, jump.Target) {
			straight = append(straight, jump.At)
		} else {
			ways[jump.Target] = append(ways[jump.Target], jump.At)
		}
	}
	var chain []codeAddress
	if straight == nil && most > 1 {
		for target, jumps := range ways {
			next := ms.functionAt(m, target, callee{start: to.start})
			if next.module == nil {
				continue
			}
			rest := ms.chainOfJumps(next, to, most-1)
			if rest != nil && chain != nil {
				return nil
			} else if rest != nil {
				chain, straight = rest, jumps
			}
		}
	}
	if straight == nil || to.mpi == "" && function.nameIs(to.start) {
		return nil
	}
	if len(straight) > 1 {
		m.noteJumps(straight[0], straight[1:])
	}
	return append(chain, codeAddress{m, straight[0]})
}

// nameIs reports whether two functions are parts or copies of one.
func (p codeAddress) nameIs(other codeAddress) bool {
	if p.module != other.module {
		return false
	}
	names, _ := p.module.names() // framesAt reports the problem
	if names == nil {
		return false
	}
	name := names.SymbolAt(p.address)
	return name != "" && funcname.Original(name) == funcname.Original(names.SymbolAt(other.address))
}

// noteJumps says that a frame at an address may as well have left by some other jumps, or with none by an unknown one.
func (m *module) noteJumps(address uint64, others []uint64) { m.unsureJumps.Store(address, others) }

// withoutUnsureLine leaves the frames of a tail call only their function, unless all jumps that it may have left by are on one line.
func (m *module) withoutUnsureLine(frames []profile.Frame, address uint64) []profile.Frame {
	value, unsure := m.unsureJumps.Load(address)
	if !unsure || frames == nil {
		return frames
	}
	names, _ := m.names()
	others := value.([]uint64)
	if others != nil && !slices.ContainsFunc(others, func(at uint64) bool { return names == nil || !slices.Equal(names.Frames(at), frames) }) {
		return frames
	}
	outer := frames[len(frames)-1]
	outer.File, outer.Line = "", 0
	return []profile.Frame{outer}
}
