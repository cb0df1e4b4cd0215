package timing

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func pingPongSandbox(t *testing.T) *mpitest.Sandbox {
	if runtime.NumCPU() < 2 {
		t.Skip("the ping-pong needs a CPU for each of 2 ranks")
	}
	s := mpitest.New(t, mpitest.OpenMPI())
	// A rank that yields gives a busy neighbour a whole time slice for each message.
	s.Env = append(s.Env, "OMPI_MCA_mpi_yield_when_idle=0")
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
	if err := json.Unmarshal(s.Must("gprof-mpi", "diff", a, b, "--format", "json").Out.Bytes(), &c); err != nil {
		s.Fatal(err)
	}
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
	s.WantText(s.Must("gprof-mpi", "diff", "main", "thread").Out.String(), "B: another thread", "from 1 MiB", "Two single runs")
	s.WantText(s.Must("gprof-mpi", "diff", "main", "main", "--fail-above", "0").Out.String(), "no significant difference")

	pingPong(s, "twice", "main", "200", "40")
	wantCause(s, "main", "twice", "mpi-calls", "4,200 in A, 8,400 in B")

	pingPong(s, "busy", "thread", "100", "40", "busy")
	wantCause(s, "thread", "busy", "shared-core", "In B, a busy thread", "the MPI thread of rank 1")

	pingPong(s, "work", "main", "1", "200")
	pingPong(s, "more", "main", "1", "400")
	wantCause(s, "work", "more", "hotspot", "B computes longer in work")

	// Which of two runs is the slower is up to the machine.
	fast, slow := "work", "more"
	if *diffOf(s, fast, slow).WallSeconds.Ratio < 1 {
		fast, slow = slow, fast
	}
	s.Write("fails.sh", "#!/bin/sh\n\"$@\"\nexit 7\n")
	s.Try(slices.Concat([]string{"gprof-mpi", "run", "-o", "broken", "--", "./fails.sh"}, s.MPI.Launch("2", "./app", "main", "1", "0"))...)
	for _, test := range []struct {
		status int
		text   string
		args   []string
	}{
		{0, "", []string{slow, fast, "--fail-above", "0"}},
		{3, "above the limit of 0%", []string{fast, slow, "--fail-above", "0"}},
		{4, "B exited with status 7", []string{slow, "broken", "--fail-above", "1000"}},
		{0, "", []string{slow, "broken"}},
		{0, "", []string{"main", "work", "--a", "thread", "--a", "twice", "--b", "more", "--b", "busy"}},
		{1, "given twice", []string{"main", "work", "--a", "main/", "--a", "twice", "--b", "more", "--b", "busy"}},
		{1, "cannot open the result nowhere", []string{"main", "nowhere"}},
		{1, "main: there is no job 2", []string{"main", "thread", "--job", "2"}},
		{2, "two result folders", []string{"main"}},
		{2, "choose text or json", []string{"main", "thread", "--format", "csv"}},
		{2, "is not a percentage", []string{"main", "thread", "--fail-above", ""}},
		{2, "is not a percentage", []string{"main", "thread", "--fail-above", "NaN"}},
		{2, "add more with --a and --b", []string{"main", "thread", "--a", "twice"}},
	} {
		j := s.Try(append([]string{"gprof-mpi", "diff"}, test.args...)...)
		if s.WantText(j.Err.String(), test.text); j.Code() != test.status {
			t.Errorf("want the status %d from %s", test.status, j)
		}
	}
}

func TestIdenticalRunsDoNotDiffer(t *testing.T) {
	s, pairs := pingPongSandbox(t), 2
	if os.Getenv("GPROF_MPI_TEST_JOBS") != "" {
		pairs = 20
	}
	kinds := [][]string{{"main", "200", "0"}, {"thread", "50", "40"}}
	significant, widest := 0, 1.0
	for i := range pairs {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		pingPong(s, a, kinds[i%len(kinds)]...)
		pingPong(s, b, kinds[i%len(kinds)]...)
		c := diffOf(s, a, b)
		if widest = max(widest, *c.WallSeconds.Ratio, 1 / *c.WallSeconds.Ratio); c.Significant {
			significant++
			t.Log(c.Conclusion)
		}
	}
	t.Logf("%d of %d pairs are significant; wall times differ by up to %.2fx", significant, pairs, widest)
	if significant > 1 {
		t.Error("at most 1 may be")
	}
}
