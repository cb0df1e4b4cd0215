// Package environ reads and changes lists of NAME=VALUE entries.
package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// List is an environment. Its methods leave it as it is.
type List []string

// Get returns a variable's value, or "".
func (l List) Get(name string) string {
	for _, entry := range l {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Set returns the list with a variable set.
func (l List) Set(name, value string) List {
	return append(l.Keep(func(other string) bool { return other != name }), name+"="+value)
}

// Keep returns the entries whose names pass a test.
func (l List) Keep(test func(name string) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !test(name)
	})
}

// Find returns the path of a program on the list's PATH, or "".
func (l List) Find(program string) string {
	for _, dir := range filepath.SplitList(l.Get("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func (l List) allPreloads() []string {
	return strings.FieldsFunc(l.Get("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' })
}

func isProfiler(path string) bool { return strings.HasSuffix(path, "/libgprof-mpi.so") }

// Preloads returns the libraries in LD_PRELOAD other than the profiler's.
func (l List) Preloads() []string { return slices.DeleteFunc(l.allPreloads(), isProfiler) }

// ProfilerLibrary returns the path of the profiler's library in LD_PRELOAD, or "".
func (l List) ProfilerLibrary() string {
	for _, path := range slices.Backward(l.allPreloads()) {
		if isProfiler(path) {
			return path
		}
	}
	return ""
}

// PreloadWith returns a value for LD_PRELOAD. The profiler comes first and forwards to any other tool.
// Two of ours would record twice.
func (l List) PreloadWith(library string) string {
	return strings.Join(append([]string{library}, l.Preloads()...), ":")
}
