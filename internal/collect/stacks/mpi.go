package stacks

import (
	"bytes"
	"debug/elf"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/symbolize"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// This file records where MPI's own code is. The stack of a sample in a call that
// we saw ends at the call site, so the report can take any other stack that leads
// into an MPI function as proof of a call that we did not see.

// profilingName matches the second name that the standard gives each C function. Only an MPI
// defines these. It leaves out Fortran's PMPI_SEND, the tool interface's PMPI_T_*, and PMPIX_*.
var profilingName = regexp.MustCompile(`^P(MPI_[A-Z][a-z]\w*?)(_c|_f|_f08)?$`)

// notWrapped matches the functions that the table of calls leaves out.
var notWrapped = sync.OnceValue(func() *regexp.Regexp {
	var patterns []string
	for _, o := range calls.Omissions() {
		patterns = append(patterns, o.Pattern)
	}
	return regexp.MustCompile("^(" + strings.Join(patterns, "|") + ")$")
})

// mpiMessages are parts of the errors that MPICH's family and Open MPI give for a
// call before MPI_Init. Any program that links one has its text, even if stripped.
var mpiMessages = [][]byte{
	[]byte("Attempting to use an MPI routine"),
	[]byte("function was called before MPI_INIT was invoked"),
}

// maxSearchedBytes bounds the constants of one file that are searched, because a job's end waits for that.
const maxSearchedBytes = 256 << 20

// mpiCode is what is known of the MPI in one module.
type mpiCode struct {
	kind      profile.ModuleMPI
	functions []symbolize.Symbol // those that we wrap, by their standard names
	searched  bool               // for mpiMessages
}

// mpiCodeOf reads a module's symbols when it is first asked for.
func (t *Tree) mpiCodeOf(m *module) *mpiCode {
	if code := t.mpi[m]; code != nil {
		return code
	}
	code := &mpiCode{}
	t.mpi[m] = code
	names, _ := m.names() // framesAt reports the problem
	if names == nil || m.profiler {
		return code
	}
	symbols := names.WithPrefix("PMPI_")
	// A tool or a language binding has some of these names too, but not this one.
	if !slices.ContainsFunc(symbols, func(s symbolize.Symbol) bool { return s.Name == "PMPI_Init" }) {
		return code
	}
	code.kind = profile.MPILinkedIn
	if exportsMPI(m) {
		code.kind = profile.MPILibrary
	}
	for _, symbol := range symbols {
		symbol.Name = wrappedName(symbol.Name)
		if symbol.Name != "" {
			code.functions = append(code.functions, symbol)
		}
	}
	return code
}

// wrappedName returns the name of the MPI function that a symbol belongs to, or "" if we do not wrap it.
func wrappedName(symbol string) string {
	whole, _, _ := strings.Cut(symbol, ".") // compilers split off parts such as PMPI_Send.cold
	match := profilingName.FindStringSubmatch(whole)
	if match == nil || notWrapped().MatchString(match[1]) {
		return ""
	}
	return match[1]
}

// functionAt returns the wrapped MPI function that holds an address, or "".
func (c *mpiCode) functionAt(address uint64) string {
	for _, f := range c.functions {
		if address-f.Start < f.Size {
			return f.Name
		}
	}
	return ""
}

// exportsMPI reports whether other files call a file's MPI through the loader, where we can step in.
func exportsMPI(m *module) bool {
	file, err := m.file()
	// An executable's own calls never go through the loader, whatever it exports.
	return err == nil && !isExecutable(file) && m.exports("MPI_Init")
}

// findStrippedMPI marks the modules that have MPI linked in, but no symbols to say so.
func (t *Tree) findStrippedMPI(node *profile.Node) {
	// The search reads much of each file, which a job whose MPI_Init we saw need not pay for.
	if !slices.ContainsFunc(node.Processes, func(p *profile.Process) bool { return p.Phase == profile.Loaded }) {
		return
	}
	for i := range node.Modules {
		listed := &node.Modules[i]
		m := t.modules.lookup(*listed)
		code := t.mpiCodeOf(m)
		if code.kind != "" || code.searched || m.profiler || m.cLibrary {
			continue
		}
		code.searched = true
		file, err := m.file()
		if err == nil && holdsMPIMessage(file) && !exportsMPI(m) {
			code.kind = profile.MPIStripped
			listed.MPI = code.kind
		}
	}
}

func holdsMPIMessage(file *elffile.File) bool {
	constants := file.Section(".rodata")
	if constants == nil || constants.Flags&elf.SHF_COMPRESSED != 0 {
		return false
	}
	return containsAny(io.LimitReader(constants.Open(), maxSearchedBytes), mpiMessages)
}

// containsAny searches for short texts, a megabyte at a time.
func containsAny(r io.Reader, texts [][]byte) bool {
	const chunk, overlap = 1 << 20, 256
	buffer := make([]byte, overlap+chunk)
	for {
		n, err := io.ReadFull(r, buffer[overlap:])
		read := buffer[:overlap+n]
		if slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(read, text) }) {
			return true
		}
		if err != nil {
			return false
		}
		copy(buffer, buffer[chunk:]) // a text may lie across two chunks
	}
}
