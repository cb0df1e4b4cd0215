package mpitest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// OpenMP is a way to build a program with OpenMP.
type OpenMP struct {
	Name string
	// Compiler is the one behind Open MPI's wrapper.
	Compiler string
	Flags    []string
}

// OpenMPRuntimes holds GCC's and LLVM's, each with its own compiler.
var OpenMPRuntimes = []OpenMP{{"libgomp", "gcc", []string{"-fopenmp"}}, {"libomp", "clang", []string{"-fopenmp"}}}

// EachOpenMP runs a subtest for each runtime.
func EachOpenMP(t *testing.T, test func(*testing.T, OpenMP)) {
	for _, o := range OpenMPRuntimes {
		t.Run(o.Name, func(t *testing.T) { test(t, o) })
	}
}

// BuildOpenMP builds a C program of testdata as ./app, in a sandbox of Open MPI.
func (s *Sandbox) BuildOpenMP(o OpenMP, source string) string {
	s.Helper()
	return s.Compile(slices.Concat([]string{"env", "OMPI_CC=" + o.Compiler}, s.MPI.CC), "app", source, o.Flags...)
}

// Region returns the parallel region in a function.
func (s *Sandbox) Region(r *report.Report, function string) report.ParallelRegion {
	s.Helper()
	if r.OpenMP == nil {
		s.Fatal("the report has no parallel regions")
	}
	var names []string
	for _, region := range r.OpenMP.Regions {
		if region.Function == function {
			return region
		}
		names = append(names, region.Function)
	}
	s.Fatalf("no parallel region is in %s; they are in %s", function, strings.Join(names, ", "))
	return report.ParallelRegion{}
}

// WantConstructs requires the regions of exact/constructs.c on one rank, given what it has printed.
func (s *Sandbox) WantConstructs(r *report.Report, output string, exactLines bool) {
	s.Helper()
	for _, printed := range strings.Split(output, "\n")[1:11] {
		var function string
		var line int
		_, err := fmt.Sscan(printed, &function, &line)
		s.Check(err)
		region := s.Region(r, function)
		rightLine := region.Line != nil && (*region.Line == line || !exactLines)
		if region.Calls != 5 || region.Threads != 3 || region.Nested || !rightLine || !slices.Equal(region.Path, []string{"main", function}) {
			s.Errorf("%s, want line %d: %+v", region.Place(), line, region)
		}
	}
	// A worker opens two of each three, and those have the same path.
	if inner := s.Region(r, "inner"); inner.Calls != 5*3 || inner.Threads != 2 || !inner.Nested || !slices.Equal(inner.Path, []string{"main", "nested", "inner"}) {
		s.Errorf("%+v", inner)
	}
}
