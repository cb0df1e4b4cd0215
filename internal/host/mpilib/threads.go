package mpilib

import (
	"debug/elf"
	"slices"
	"strings"
)

// isThreaded reports whether a program has an OpenMP runtime among all its libraries, or starts threads itself.
// What its libraries import says nothing, since every MPI starts threads of its own.
func isThreaded(f *elf.File, libraries []string) bool {
	// A hyphen follows the name in the copies that Python's wheels carry.
	if anyHasPrefix(libraries, "libgomp.", "libgomp-", "libomp.", "libomp-", "libiomp5.", "libnvomp.") {
		return true
	}
	symbols, _ := f.DynamicSymbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		// libc++'s std::thread calls pthread_create from its header, and libstdc++'s calls this method.
		const stdThreadStart = "_ZNSt6thread15_M_start_thread"
		return s.Section == elf.SHN_UNDEF &&
			(s.Name == "pthread_create" || s.Name == "thrd_create" || strings.HasPrefix(s.Name, stdThreadStart))
	})
}
