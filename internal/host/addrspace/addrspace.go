//go:build linux

// Package addrspace lets a program that imports it live under a limit on its address space (`ulimit -v`).
//
// Before any Go code runs, Go's runtime reserves 1.1 GB for tables of which it uses a few pages, and the limit counts
// all of that. If the last reservation fails, the runtime does not notice, and puts that table
// at a random low address, where the program itself may lie.
//
// So under a limit, a large reservation is answered with addresses that nothing else will use, and nothing is mapped.
// The runtime maps each page that it needs with MAP_FIXED anyway. The addresses are those from 4 to 64 GiB, where
// the kernel puts nothing unasked. The runtime's heap starts at a random address, so a hint in that range is ignored.
//
// This has to work before the runtime does, and so is not in Go. reserve_cgo.c has it for a build with cgo, and
// reserve_amd64.s and reserve_arm64.s, with reserve_nocgo.h, for one without.
package addrspace

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// nonHeapBytes is about what the executable, the threads and the runtime's other tables take.
const nonHeapBytes = 192 << 20

// Limit returns how many bytes this process may map, and false if there is no limit.
func Limit() (bytes uint64, limited bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	return limit.Cur, err == nil && limit.Cur != unix.RLIM_INFINITY
}

// MakeRoom raises the soft limit to the hard one, and has the garbage collector keep the heap within that.
// Children inherit the limit, so it is not for a process that will start the user's command.
func MakeRoom() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Setrlimit(unix.RLIMIT_AS, &limit) // or else the old one holds
	}
	if bytes, limited := Limit(); limited && bytes > nonHeapBytes {
		// A quarter is left for gaps in the heap, and for mapped files.
		heap := int64((bytes - nonHeapBytes) / 4 * 3)
		debug.SetMemoryLimit(min(heap, debug.SetMemoryLimit(-1)))
	}
}
