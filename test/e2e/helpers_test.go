package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestMain(m *testing.M) { mpitest.Main(m) }

type sandbox struct{ *mpitest.Sandbox }

func newSandbox(t *testing.T, m mpitest.MPI) sandbox { return sandbox{mpitest.New(t, m)} }

// eachMPI runs a test in a sandbox of every MPI.
func eachMPI(t *testing.T, test func(s sandbox)) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { test(newSandbox(t, m)) })
}

// run is the command line that profiles a launch into the folder "result".
func (s sandbox) run(ranks int, command ...string) []string {
	return slices.Concat([]string{"gprof-mpi", "run", "-o", "result", "--"}, s.MPI.Launch(strconv.Itoa(ranks), command...))
}

// profile runs a job that must complete, and returns its report.
func (s sandbox) profile(ranks int, command ...string) *analyze.Report {
	s.Helper()
	s.Must(s.run(ranks, command...)...)
	r := s.report("result")
	s.wantJob(r, report.Completed, ranks)
	return r
}

// schema is the published one, made to refuse fields that it does not describe.
var schema = sync.OnceValue(func() *jsonschema.Schema {
	f, err := os.Open(mpitest.Repository("exporters/report.schema.json"))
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

// report reads a result as JSON, which it checks against the schema.
func (s sandbox) report(args ...string) *analyze.Report {
	s.Helper()
	text := s.Must(append([]string{"gprof-mpi", "report", "--format", "json"}, args...)...).Out.String()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema().Validate(doc)
	}
	var r analyze.Report
	if err == nil {
		err = json.Unmarshal([]byte(text), &r)
	}
	if err != nil {
		s.Fatal(err)
	}
	return &r
}

func (s sandbox) wantJob(r *analyze.Report, status report.Status, ranks int) {
	s.Helper()
	if r.Job.Status != status || r.Job.Ranks != ranks || len(r.Ranks) != ranks {
		s.Fatalf("the job is %s with %d of %d ranks, want %s with %d; notes: %v",
			r.Job.Status, len(r.Ranks), r.Job.Ranks, status, ranks, r.Notes)
	}
}

func amount(n *uint64) string {
	if n == nil {
		return "null"
	}
	return strconv.FormatUint(*n, 10)
}

// tally writes a function as testdata/tally.h does.
func tally(f report.Function) string {
	return fmt.Sprint(f.Name, " ", f.Calls, " ", amount(f.BytesSent), " ", amount(f.BytesReceived))
}

// wantFunctions requires exactly these lines of name, calls, bytes sent and bytes received.
func (s sandbox) wantFunctions(who string, got []report.Function, want ...string) {
	s.Helper()
	var lines []string
	for _, f := range got {
		if lines = append(lines, tally(f)); !slices.Contains(want, tally(f)) {
			s.Errorf("%s: unexpected %s", who, tally(f))
		}
	}
	for _, line := range want {
		if !slices.Contains(lines, line) {
			s.Errorf("%s: missing    %s", who, line)
		}
	}
}

// wantTallies requires every rank's functions to be what the program worked out, and the extra lines.
func (s sandbox) wantTallies(r *analyze.Report, extra ...string) {
	s.Helper()
	for _, rank := range r.Ranks {
		expected := strings.Split(strings.TrimSpace(s.Read(fmt.Sprint("expected.", rank.Rank))), "\n")
		s.wantFunctions(fmt.Sprint("rank ", rank.Rank), rank.Functions, append(expected, extra...)...)
	}
}

func (s sandbox) wantNotes(r *analyze.Report, kinds ...string) {
	s.Helper()
	var got []string
	for _, n := range r.Notes {
		got = append(got, n.Kind)
	}
	if !slices.Equal(got, kinds) {
		s.Errorf("notes %v, want the kinds %v", r.Notes, kinds)
	}
}

func (s sandbox) wantText(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.ReplaceAll(text, "\n", " "), part) {
			s.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func (s sandbox) wantNear(what string, got, want, tolerance float64) {
	s.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		s.Errorf("%s is %.4f, want %.4f within %.4f", what, got, want, tolerance)
	}
}

func (s sandbox) function(list []report.Function, name string) report.Function {
	s.Helper()
	i := slices.IndexFunc(list, func(f report.Function) bool { return f.Name == name })
	if i < 0 {
		s.Fatalf("%s is not among %v", name, list)
	}
	return list[i]
}

// awaitReady waits until the ranks of endings.c have made their calls.
func (s sandbox) awaitReady(ranks int) {
	s.Helper()
	for rank := range ranks {
		if !mpitest.Eventually(func() bool {
			info, err := os.Stat(s.Path(fmt.Sprint("ready.", rank)))
			return err == nil && info.Size() > 0
		}) {
			s.Fatalf("rank %d never got ready", rank)
		}
	}
}

func (s sandbox) library() string {
	return strings.TrimSpace(s.Must("gprof-mpi", "lib").Out.String())
}
