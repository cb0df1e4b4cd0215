package frames

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Standing says how near a frame is to what the user can open and change. A stack's own frame is the innermost of its highest standing.
type Standing uint8

// The standings, lowest first.
const (
	Runtime       Standing = iota // MPI, the language's runtime and its standard library
	Library                       // native code that was installed apart from the program, or that is in no file
	PythonPackage                 // Python code that was
	Own
)

// Replaces reports whether a frame becomes the own frame in the place of one further out.
func (s Standing) Replaces(outer Standing) bool { return s > Runtime && s >= outer }

// Code that is compiled into the program, and still is none of its own, shows by its headers or, without debug information, its namespace.
var (
	runtimeHeaders    = []string{"/include/c++/", "/lib/gcc/", "/lib/clang/", "/ompi/mpi/cxx/", "/mpicxx.h"}
	runtimeNamespaces = []string{"std::", "__gnu_cxx::", "MPI::"}
	libraryHeaders    = []string{"/usr/include/", "/boost/", "/Eigen/src/", "/Kokkos_", "/RAJA/", "/thrust/", "/tbb/"}
	libraryNamespaces = []string{"boost::", "Eigen::", "Kokkos::", "RAJA::", "thrust::", "tbb::"}
)

func containsAny(text string, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// standingOfModule returns the highest that a frame at a location can have.
func standingOfModule(node *profile.Node, location int) Standing {
	index := node.Locations[location].Module
	if node.Locations[location].State != profile.User {
		return Runtime
	}
	if index == profile.None {
		if len(node.Locations[location].Frames) > 0 { // a remark, such as that it waits for the GPU
			return Own
		}
		return Library
	}
	switch m := &node.Modules[index]; {
	case m.Kind == profile.Interpreter || m.Kind == profile.StandardScript || IsSystemLibrary(m.Path) || strings.Contains(m.Path, "/lib-dynload/"):
		return Runtime
	case m.Kind == profile.PackageScript:
		return PythonPackage
	case m.Kind == profile.Installed:
		return Library
	}
	return Own
}

func standingOfFrame(f *profile.Frame) Standing {
	switch file := cmp.Or(f.File, f.Declared.File); {
	case f.Function == "_start" || f.Function == "" || containsAny(file, runtimeHeaders) || startsWithAny(f.Function, runtimeNamespaces):
		return Runtime
	case f.Declared.Installed || containsAny(file, libraryHeaders) && !isSourceFile(file) || startsWithAny(f.Function, libraryNamespaces):
		return Library
	}
	return Own
}

// isSourceFile tells a program's files from headers, whatever their folders are called.
func isSourceFile(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return !strings.Contains(file, "/Kokkos_") && (strings.HasPrefix(extension, ".c") || strings.HasPrefix(extension, ".f") || extension == ".py")
}

// Step is a frame on the way to somewhere.
type Step struct {
	profile.Frame
	Standing Standing
	Location int
}

// AppendSteps appends the frames at a location, outermost first.
func AppendSteps(steps []Step, node *profile.Node, location int) []Step {
	most, frames := standingOfModule(node, location), At(node, location)
	for i := len(frames) - 1; i >= 0; i-- {
		steps = append(steps, Step{frames[i], min(most, standingOfFrame(&frames[i])), location})
	}
	return steps
}

// StepsOf returns the frames of an entry of a node's Stacks or Paths, outermost first, and what lies beyond them.
func StepsOf(node *profile.Node, tree profile.Stacks, entry int) (steps []Step, root int) {
	var locations []int
	for ; entry >= 0; entry = tree[entry].Caller {
		locations = append(locations, tree[entry].Location)
	}
	for _, location := range slices.Backward(locations) {
		steps = AppendSteps(steps, node, location)
	}
	// The program's entry point has no name if it is stripped, or comes from an old glibc for arm64.
	if len(steps) > 1 && strings.HasPrefix(steps[1].Function, "__libc_start_main") {
		steps[0].Standing = Runtime
	}
	return steps, entry
}

// OwnStep returns the index of the own frame among some steps, or -1 if there are none.
func OwnStep(steps []Step) int {
	own := -1
	for i := range steps {
		if own < 0 || steps[i].Standing >= steps[own].Standing {
			own = i
		}
	}
	return own
}

// EntryName returns what the user would call the function through which a stack leaves their code.
// That is the Python package of a native extension, and the library of a function without a name.
func EntryName(node *profile.Node, entry Step) string {
	module := ModuleOf(node, entry.Location)
	if module == "" || node.Modules[node.Locations[entry.Location].Module].Kind.IsPython() {
		return entry.Function
	}
	for _, folder := range []string{"/site-packages/", "/dist-packages/", "/lib-dynload/"} {
		if _, rest, found := strings.Cut(module, folder); found {
			return rest[:strings.IndexAny(rest+".", "/.")]
		}
	}
	if IsUnnamed(entry.Function) {
		return path.Base(module)
	}
	return entry.Function
}

// IsUnnamed tells a function that is called after its file.
func IsUnnamed(function string) bool {
	return strings.Contains(function, "+0x") || strings.HasPrefix(function, "[")
}
