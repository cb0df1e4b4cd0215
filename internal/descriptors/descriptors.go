//go:build linux

// Package descriptors shares out a collector's file descriptors, so that it can always write the result.
//
// The kernel gives out the lowest free number. So if each use keeps only descriptors below some number,
// those above stay free for the uses that matter more, and nothing needs counting.
package descriptors

import "golang.org/x/sys/unix"

// spare descriptors are never kept. They are for writing the result and for reading /proc.
const spare = 32

func limit() int {
	var l unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &l) // Go has raised it as far as it can
	return int(min(l.Cur, 1<<30))
}

// MayKeepEssential reports whether there is room for a descriptor without which a rank is not profiled.
func MayKeepEssential(fd int) bool { return fd < limit()-spare }

// MayKeepOptional reports whether there is room for a descriptor without which a rank lacks counters or replays.
func MayKeepOptional(fd int) bool { return fd < (limit()-spare)/4*3 }

// MayKeepConvenient reports whether there is room for a descriptor that can be done without at no loss.
func MayKeepConvenient(fd int) bool { return fd < (limit()-spare)/8 }
