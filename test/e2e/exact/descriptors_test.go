package exact

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// buildPlugin builds NAME.so, which burns 0.2 s in a function of that name.
func buildPlugin(s *mpitest.Sandbox, name string, flags ...string) string {
	return s.BuildLibrary(name+".so", "common/kernel_plugin.c", append(flags, "-DKERNEL="+name)...)
}

func TestMoreLibrariesThanDescriptors(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.BuildPlain("app", "exact/libraries.c")
	for _, name := range []string{"idle", "other", "first", "deleted", "replaced"} {
		buildPlugin(s, name)
	}
	s.Must("sh", "-c", `mkdir lib && tee $(seq -f lib/%g.so 0 599) <idle.so >/dev/null && tee $(seq -f lib/%g.so 600 1199) <idle.so >/dev/null &&
		cp first.so lib/0.so && cp deleted.so lib/600.so && cp replaced.so lib/1199.so`)
	job := s.Must(mpitest.Limited("-n 1024", "gprof-mpi", "run", "-q", "-o", "result", "./app", "many", "1200")...)
	if job.Err.Len() > 0 {
		t.Error(job)
	}
	r := s.Report("result")
	s.WantJob(r, report.Completed, 1)
	s.WantSelf(r, map[string]float64{"first": 0.2, "deleted": 0.4, "replaced": 0.4})
}

func TestPluginsThatTakeTurnsAtOnePath(t *testing.T) {
	for _, how := range []string{"overwrite", "recreate"} {
		for _, buildID := range []string{"sha1", "none"} {
			// With 64 descriptors, the collector keeps none for files.
			for _, descriptors := range []string{"1024", "64"} {
				t.Run(strings.Join([]string{how, buildID, descriptors}, "-"), func(t *testing.T) {
					s := mpitest.Parallel(t, mpitest.MPICH())
					app := s.BuildPlain("app", "exact/libraries.c")
					one, two := buildPlugin(s, "one", "-Wl,--build-id="+buildID), buildPlugin(s, "two", "-Wl,--build-id="+buildID)
					s.Must(mpitest.Limited("-n "+descriptors, "gprof-mpi", "run", "-o", "result", app, how, one, two, one)...)
					r := s.Report("result")
					s.WantSelf(r, map[string]float64{"one": 0.4, "two": 0.2})
					s.WantNotes(r)
				})
			}
		}
	}
}

// Only the ranks have the limit, and so the collector: the launcher could not live with it.
func TestMoreRanksThanDescriptors(t *testing.T) {
	const ranks, refusal = 24, "no descriptor left for this rank; raise `ulimit -Hn`"
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	job := s.Must(s.Profiling(ranks, mpitest.Limited("-n 72", s.Build("common/endings.c"))...)...)
	r := s.Report("result")
	refused := strings.Count(job.Err.String(), refusal)
	if refused == 0 || len(r.Ranks) != ranks-refused || len(r.Job.MissingRanks) != refused || strings.Contains(job.Err.String(), "cannot write") {
		t.Fatalf("%d ranks are recorded, and %d refused\n%s", len(r.Ranks), refused, job)
	}
	s.WantTallies(r)
	s.WantText(mpitest.Note(r, "missing-ranks"), fmt.Sprint(r.Job.MissingRanks[0]))
}
