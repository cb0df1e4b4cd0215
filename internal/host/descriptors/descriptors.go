//go:build linux

// Package descriptors shares out a collector's file descriptors, so that it can always write the result.
//
// The kernel gives out the lowest free number. So if each use keeps only descriptors below some number,
// those above stay free for the uses that matter more, and nothing needs counting.
package descriptors

import "golang.org/x/sys/unix"

// keepLimit returns the number below which descriptors may be kept. The rest are for writing the result and for reading /proc.
func keepLimit() int {
	const mostSpare = 32
	var l unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &l) // Go has raised it as far as it can
	limit := int(min(l.Cur, 1<<30))
	return limit - min(limit/4, mostSpare)
}

// MayKeepEssential reports whether there is room for a descriptor without which a rank is not profiled.
func MayKeepEssential(fd int) bool { return fd < keepLimit() }

// MayKeepOptional reports whether there is room for a descriptor without which a rank lacks counters or replays.
func MayKeepOptional(fd int) bool { return fd < keepLimit()/4*3 }

// MayKeepConvenient reports whether there is room for a descriptor that can be done without at no loss.
func MayKeepConvenient(fd int) bool { return fd < keepLimit()/8 }
