package mpitest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// ProfileWith runs a job under further settings.
func (s *Sandbox) ProfileWith(settings string, ranks int, command ...string) *report.Report {
	s.Helper()
	inner := new(*s)
	inner.Env = slices.Concat(s.Env, strings.Fields(settings))
	return inner.Profile(ranks, command...)
}

// Profiling is the command line that profiles a launch into the folder "result".
func (s *Sandbox) Profiling(ranks int, command ...string) []string {
	return slices.Concat([]string{"gprof-mpi", "run", "-o", "result", "--"}, s.MPI.Launch(strconv.Itoa(ranks), command...))
}

// Profile runs a job that must complete into a fresh result, and returns its report.
func (s *Sandbox) Profile(ranks int, command ...string) *report.Report {
	s.Helper()
	s.Must("rm", "-rf", "result")
	s.Must(s.Profiling(ranks, command...)...)
	return s.Completed(ranks, "result")
}

var schema = sync.OnceValue(func() *jsonschema.Schema {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	return c.MustCompile(Repository("exporters/report.schema.gen.json"))
})

// Report reads a result as JSON, which it checks against the schema.
func (s *Sandbox) Report(args ...string) *report.Report {
	s.Helper()
	text := s.Output(append([]string{"report", "--format", "json"}, args...)...)
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	s.Check(err)
	s.Check(schema().Validate(doc))
	// The schema allows the fields of later releases. It is made from this type, which does not.
	var r report.Report
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	s.Check(decoder.Decode(&r))
	return &r
}

// Measured returns what a rank has last measured by its own clocks; see testdata/include/clocks.h.
func (s *Sandbox) Measured(rank int, name string) (value float64) {
	s.Helper()
	parts := strings.Split("\n"+s.Read(fmt.Sprint("measured.", rank)), "\n"+name+" ")
	if _, err := fmt.Sscan(parts[len(parts)-1], &value); err != nil {
		s.Fatalf("rank %d has not measured %s", rank, name)
	}
	return value
}

// Output returns what a command of gprof-mpi prints.
func (s *Sandbox) Output(args ...string) string {
	s.Helper()
	return s.Must(append([]string{"gprof-mpi"}, args...)...).Out.String()
}

// Library returns the path of the library to preload.
func (s *Sandbox) Library() string {
	return strings.TrimSpace(s.Output("lib"))
}
