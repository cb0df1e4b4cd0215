package exact

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestVariablesAreRecordedWithoutSecrets(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		const secret = "swordfish"
		s.Env = append(s.Env, "OMP_API_TOKEN="+secret+"1", "UCX_MY_KEY="+secret+"2", "HDF5_VOL_CONNECTOR=s3://me:"+secret+"3@store.invalid",
			"KMP_AFFINITY=\x1b[2J<b>", "OMP_SCHEDULE=guided")
		app := s.Build("common/endings.c")
		record := func(result string) {
			s.Must(slices.Concat([]string{"gprof-mpi", "run", "-q", "-o", result, "--"}, s.MPI.Launch("2", app))...)
		}
		record("a")
		record("again")
		s.Env = append(s.Env, "MALLOC_TRIM_THRESHOLD_=4096")
		record("b")

		if got := s.Report("b").Job.Variables; got["MALLOC_TRIM_THRESHOLD_"] != "4096" || got["HDF5_VOL_CONNECTOR"] != "[hidden]" {
			s.Errorf("the variables are %q", got)
		}
		text, changes := s.Output("report", "b"), s.Output("diff", "a", "b")
		s.WantText(text, "OMP_SCHEDULE=guided", `KMP_AFFINITY=$'\x1b[2J<b>'`)
		s.WantText(changes, "MALLOC_TRIM_THRESHOLD_", "A: not set", "B: 4096")

		stored, err := profile.Load(s.Path("b"))
		s.Check(err)
		everything := fmt.Sprintf("%+v", stored.Run) + text + changes + s.Output("report", "--format", "json", "b")
		for _, p := range stored.Jobs[0].Ranks {
			everything += fmt.Sprintf("%+v %+v", *p, *p.Node)
		}
		if !strings.Contains(everything, "OMP_SCHEDULE:guided") || strings.Contains(everything, secret) {
			s.Errorf("the result lacks a variable, or holds the secret:\n%s", everything)
		}

		var same diff.Comparison
		s.Check(json.Unmarshal([]byte(s.Output("diff", "--format", "json", "a", "again")), &same))
		if !slices.ContainsFunc(same.Setup, func(x diff.Setting) bool { return x.Name == "variables" && x.A != nil && *x.A == *x.B }) {
			s.Errorf("identical runs differ: %q and %q", s.Report("a").Job.Variables, s.Report("again").Job.Variables)
		}
	})
}
