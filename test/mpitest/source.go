package mpitest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// LineOf returns the line of a file of testdata that ends in a comment with the given text.
func (s *Sandbox) LineOf(source, mark string) int {
	s.Helper()
	lines := strings.Split(s.Read(Repository("testdata", source)), "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasSuffix(line, "/* "+mark+" */") || strings.HasSuffix(line, "  # "+mark)
	})
	if i < 0 {
		s.Fatalf("%s has no line %q", source, mark)
	}
	return i + 1
}

// CondaPython returns the path of a Python that scripts/setup has installed, such as "3.13t".
func CondaPython(t *testing.T, version string) string {
	python := filepath.Join(os.Getenv("GPROF_MPI_TEST_PYTHONS"), version, "bin/python")
	if _, err := os.Stat(python); err != nil {
		t.Skip("it needs conda-forge's Python, which `make test` installs if there is micromamba")
	}
	return python
}

// EachPython runs a subtest for Debian's Python, which is stripped, and for each of conda-forge's whose frames are read.
func EachPython(t *testing.T, test func(t *testing.T, python string)) {
	t.Run("debian", func(t *testing.T) { test(t, "/usr/bin/python3") })
	for _, version := range []string{"3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"} {
		t.Run(version, func(t *testing.T) { test(t, CondaPython(t, version)) })
	}
}

// Script hands out a Python file of testdata with include/bare_mpi.py, and returns its name. The sandbox must be MPICH's.
func (s *Sandbox) Script(source string) string {
	s.Helper()
	s.Env = append(s.Env, "MPI_LIBRARY="+s.MPI.Library, "PYTHONDONTWRITEBYTECODE=1")
	for _, file := range []string{"include/bare_mpi.py", source} {
		s.Write(filepath.Base(file), s.Read(Repository("testdata", file)))
	}
	return filepath.Base(source)
}
