package mpitest

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// ProfileWith runs a job under further settings, into a fresh result.
func (s *Sandbox) ProfileWith(settings string, ranks int, command ...string) *report.Report {
	s.Helper()
	s.Env = slices.Clone(s.Env)
	inner := new(*s)
	inner.Env = append(inner.Env, strings.Fields(settings)...)
	s.Must("rm", "-rf", "result")
	return inner.Profile(ranks, command...)
}

func (s *Sandbox) Signal(pid int, signal syscall.Signal) {
	s.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		s.Fatal(err)
	}
}

// Profiling is the command line that profiles a launch into the folder "result".
func (s *Sandbox) Profiling(ranks int, command ...string) []string {
	return slices.Concat([]string{"gprof-mpi", "run", "-o", "result", "--"}, s.MPI.Launch(strconv.Itoa(ranks), command...))
}

// Profile runs a job that must complete, and returns its report.
func (s *Sandbox) Profile(ranks int, command ...string) *report.Report {
	s.Helper()
	s.Must(s.Profiling(ranks, command...)...)
	r := s.Report("result")
	s.WantJob(r, report.Completed, ranks)
	return r
}

// schema is the published one, made to refuse fields that it does not describe.
var schema = sync.OnceValue(func() *jsonschema.Schema {
	f, err := os.Open(Repository("exporters/report.schema.json"))
	if err != nil {
		panic(err)
	}
	defer f.Close()
	doc, err := jsonschema.UnmarshalJSON(f)
	if err != nil {
		panic(err)
	}
	var tighten func(any)
	tighten = func(node any) {
		if object, ok := node.(map[string]any); ok {
			for name, child := range object {
				if name != "totals" { // it is mixed into others
					tighten(child)
				}
			}
			if object["required"] != nil {
				object["unevaluatedProperties"] = false
			}
		}
	}
	tighten(doc)
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	if err := c.AddResource("report.json", doc); err != nil {
		panic(err)
	}
	return c.MustCompile("report.json")
})

// Report reads a result as JSON, which it checks against the schema.
func (s *Sandbox) Report(args ...string) *report.Report {
	s.Helper()
	text := s.Must(append([]string{"gprof-mpi", "report", "--format", "json"}, args...)...).Out.String()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema().Validate(doc)
	}
	var r report.Report
	if err == nil {
		err = json.Unmarshal([]byte(text), &r)
	}
	if err != nil {
		s.Fatal(err)
	}
	return &r
}

func (s *Sandbox) Library() string {
	return strings.TrimSpace(s.Must("gprof-mpi", "lib").Out.String())
}
