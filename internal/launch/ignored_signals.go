package launch

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"sync"
	"syscall"
)

// ignoreAsInherited ignores again the signals that were ignored when we
// started, so that the command inherits that.
//
// Go's runtime replaces those dispositions, except for SIGHUP and SIGINT, and
// keeps the originals in a private array. We find it in our own symbol table.
// In a stripped executable, the command gets the default dispositions.
func ignoreAsInherited() {
	const sigIgn, signalCount = 1, 32
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return
	}
	defer memory.Close()
	var handlers [signalCount * 8]byte
	if _, err := memory.ReadAt(handlers[:], int64(originalHandlers())); err != nil {
		return
	}
	for s := syscall.Signal(1); s < signalCount; s++ {
		// With SIGCHLD ignored we could not learn the exit status.
		if binary.NativeEndian.Uint64(handlers[s*8:]) == sigIgn && s != syscall.SIGCHLD {
			signal.Ignore(s)
		}
	}
}

var originalHandlers = sync.OnceValue(func() uint64 { return runtimeVariable("runtime.fwdSig") })

// runtimeVariable returns the address of a variable of this executable, or 0.
// It scans the table in place, because File.Symbols would add several milliseconds to every job.
func runtimeVariable(name string) uint64 {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return 0
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil {
		return 0
	}
	section := f.SectionByType(elf.SHT_SYMTAB)
	if section == nil || f.Class != elf.ELFCLASS64 || int(section.Link) >= len(f.Sections) {
		return 0
	}
	nameSection := f.Sections[section.Link]
	content, err := syscall.Mmap(int(file.Fd()), 0, int(max(section.Offset+section.Size, nameSection.Offset+nameSection.Size)), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return 0
	}
	defer func() { _ = syscall.Munmap(content) }()
	table, names := content[section.Offset:][:section.Size], content[nameSection.Offset:][:nameSection.Size]
	valueOf := func(name string) uint64 {
		wanted := []byte(name + "\x00")
		for rest := table; len(rest) >= elf.Sym64Size; rest = rest[elf.Sym64Size:] {
			if at := int(f.ByteOrder.Uint32(rest)); at < len(names) && bytes.HasPrefix(names[at:], wanted) {
				return f.ByteOrder.Uint64(rest[8:])
			}
		}
		return 0
	}
	variable, known := valueOf(name), valueOf("runtime.Gosched")
	if variable == 0 || known == 0 {
		return 0
	}
	// A function whose address we have tells where the executable is loaded.
	return variable - known + uint64(reflect.ValueOf(runtime.Gosched).Pointer())
}
