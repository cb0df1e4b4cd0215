// Package frames names the code at a profile's locations: functions, call sites, and which frames are the user's own.
package frames

import (
	"fmt"
	"path"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Names of frames that are no function of the program.
const (
	UnknownCode    = "[unknown code]"
	unknownCallers = "[callers not unwound]"
	FoldedCallers  = "[callers not kept]"
	MPIThread      = "[MPI's own thread]"
	OffCPU         = "[off CPU, estimated]"
)

// ModuleOf returns the path of a location's file, or "".
func ModuleOf(node *profile.Node, location int) string {
	if m := node.Locations[location].Module; m >= 0 {
		return node.Modules[m].Path
	}
	return ""
}

// At returns at least one frame for a location, innermost first.
func At(node *profile.Node, location int) []profile.Frame {
	if frames := node.Locations[location].Frames; len(frames) > 0 {
		return frames
	}
	if module := ModuleOf(node, location); module != "" {
		return []profile.Frame{{Function: fmt.Sprintf("[%s]", strings.Trim(path.Base(module), "[]"))}}
	}
	return []profile.Frame{{Function: UnknownCode}}
}

// WithoutHeaders leaves out what was inlined from the compiler's and MPI's headers:
// std::vector's operator[] is nobody's hotspot.
func WithoutHeaders(frames []profile.Frame) []profile.Frame {
	for len(frames) > 1 && inSystemHeader(frames[0].File) {
		frames = frames[1:]
	}
	return frames
}

func inSystemHeader(file string) bool {
	return strings.Contains(file, "/usr/include/") || containsAny(file, runtimeHeaders)
}

// IsSystemLibrary tells the libraries whose functions say less about a program than their callers do.
func IsSystemLibrary(module string) bool {
	name := path.Base(module)
	return profile.IsOpenMPRuntime(module) || startsWithAny(name, []string{
		"libc.", "libc-", "libm.", "libm-", "libmvec.", "libpthread", "libstdc++.", "libc++.", "libgcc_s.", "libgfortran.", "libffi.",
		"ld-linux", "[vdso]", "libmpi", "libopen-pal.",
	})
}

// RootName names what lies beyond a stack's outermost frame, if anything does.
func RootName(root int) string {
	switch root {
	case profile.Truncated:
		return unknownCallers
	case profile.Folded:
		return FoldedCallers
	}
	return ""
}
