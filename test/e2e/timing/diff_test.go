package timing

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

func pingPongSandbox(t *testing.T) *mpitest.Sandbox {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.Env = append(s.Env, "OMPI_MCA_hwloc_base_binding_policy=none") // the program pins itself
	s.Build("common/pingpong.c")
	return s
}

// pingPong profiles testdata/common/pingpong.c into a folder.
func pingPong(s *mpitest.Sandbox, dir string, args ...string) {
	s.Helper()
	s.Must(slices.Concat([]string{"gprof-mpi", "run", "--quiet", "-o", dir, "--"}, s.MPI.Launch("2", "./app"), args)...)
}

func diffOf(s *mpitest.Sandbox, a, b string) (c diff.Comparison) {
	s.Helper()
	s.Check(json.Unmarshal(s.Must("gprof-mpi", "diff", a, b, "--format", "json").Out.Bytes(), &c))
	return c
}

func wantCause(s *mpitest.Sandbox, a, b, kind string, parts ...string) {
	s.Helper()
	c := diffOf(s, a, b)
	if !c.Significant || len(c.Causes) == 0 || c.Causes[0].Kind != kind {
		s.Errorf("want the cause %s in:\n%s", kind, &s.Must("gprof-mpi", "diff", a, b).Out)
	}
	s.WantText(c.Conclusion, parts...)
}

func TestDiffOfPingPongs(t *testing.T) {
	s := pingPongSandbox(t)
	pingPong(s, "main", "main", "100", "40")
	pingPong(s, "thread", "thread", "100", "40")
	c := diffOf(s, "main", "thread")
	for _, f := range c.Functions[:2] {
		if len(f.Sizes) != 21 {
			t.Fatalf("%s has %d sizes", f.Name, len(f.Sizes))
		}
		for i, size := range f.Sizes {
			if size.MinBytes != 1<<i || *size.Count.A != 200 || *size.Count.B != 200 || size.SecondsPerCall.Ratio == nil {
				t.Errorf("%s: %+v", f.Name, size)
			}
		}
	}
	if mpi := c.Threads[0]; !mpi.A.Main || mpi.B.Main || mpi.A.MPICalls != mpi.B.MPICalls || mpi.B.AllowedCPUs == nil || mpi.B.MinorFaults == nil {
		t.Errorf("%+v and %+v", mpi.A, mpi.B)
	}
	s.WantText(s.Output("diff", "main", "thread"), "B: another thread", "from 1 MiB", "Two single runs")
	s.WantText(s.Output("diff", "main", "main", "--fail-above", "0"), "no significant difference")
}

func TestDiffOfSimulatedJobs(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	for dir, slow := range map[string][]int{"fast": nil, "fast2": nil, "fast3": nil, "slow": {1}, "slow2": {1}, "slow3": {1}} {
		s.Check(synthetic.Write(s.Path(dir), synthetic.Options{Ranks: 2, Slow: slow}))
	}
	s.WantText(s.Output("diff", "fast", "slow"), synthetic.SlowFunction)
	s.Write("fails.sh", "#!/bin/sh\n\"$@\"\nexit 7\n")
	s.Try(slices.Concat([]string{"gprof-mpi", "run", "-o", "broken", "--", "./fails.sh"}, s.MPI.Launch("2", s.Build("common/endings.c")))...)
	for _, test := range []struct {
		status int
		text   string
		args   []string
	}{
		{0, "", []string{"slow", "fast", "--fail-above", "0"}},
		{3, "above the limit of 0%", []string{"fast", "slow", "--fail-above", "0"}},
		{4, "B exited with status 7", []string{"slow", "broken", "--fail-above", "1000"}},
		{0, "", []string{"slow", "broken"}},
		{0, "", []string{"fast", "slow", "--a", "fast2", "--a", "fast3", "--b", "slow2", "--b", "slow3"}},
		{1, "given twice", []string{"fast", "slow", "--a", "fast/", "--a", "fast3", "--b", "slow2", "--b", "slow3"}},
		{1, "cannot open the result nowhere", []string{"fast", "nowhere"}},
		{1, "fast: there is no job 2", []string{"fast", "slow", "--job", "2"}},
		{2, "two result folders", []string{"fast"}},
		{2, "choose text or json", []string{"fast", "slow", "--format", "csv"}},
		{2, "is not a percentage", []string{"fast", "slow", "--fail-above", ""}},
		{2, "is not a percentage", []string{"fast", "slow", "--fail-above", "NaN"}},
		{2, "add more with --a and --b", []string{"fast", "slow", "--a", "fast2"}},
	} {
		s.Try(append([]string{"gprof-mpi", "diff"}, test.args...)...).Want(test.status, test.text)
	}
}

// On a busy machine, two runs differ for other reasons too.
func TestCausesInPingPongs(t *testing.T) {
	mpitest.NeedAccuracy(t)
	s := pingPongSandbox(t)
	pingPong(s, "main", "main", "100", "40")
	pingPong(s, "thread", "thread", "100", "40")
	pingPong(s, "twice", "main", "200", "40")
	wantCause(s, "main", "twice", "mpi-calls", "4,200 in A, 8,400 in B")

	pingPong(s, "busy", "thread", "100", "40", "busy")
	wantCause(s, "thread", "busy", "shared-core", "In B, a busy thread", "the MPI thread of rank 1")

	pingPong(s, "work", "main", "1", "200")
	pingPong(s, "more", "main", "1", "400")
	wantCause(s, "work", "more", "hotspot", "B computes longer in work")
}

func TestIdenticalRunsDoNotDiffer(t *testing.T) {
	mpitest.NeedAccuracy(t)
	const pairs = 20
	s := pingPongSandbox(t)
	kinds := [][]string{{"main", "200", "0"}, {"thread", "50", "40"}}
	significant, widest := 0, 1.0
	for i := range pairs {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		pingPong(s, a, kinds[i%len(kinds)]...)
		pingPong(s, b, kinds[i%len(kinds)]...)
		c := diffOf(s, a, b)
		widest = max(widest, *c.WallSeconds.Ratio, 1 / *c.WallSeconds.Ratio)
		if c.Significant {
			significant++
			t.Log(c.Conclusion)
		}
	}
	t.Logf("%d of %d pairs are significant; wall times differ by up to %.2fx", significant, pairs, widest)
	if significant > 1 {
		t.Error("at most 1 may be")
	}
}
