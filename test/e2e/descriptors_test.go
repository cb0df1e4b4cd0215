package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// limited returns a command that runs after `ulimit` with the given options.
func limited(options string, command ...string) []string {
	return append([]string{"/bin/sh", "-c", "ulimit " + options + ` && exec "$@"`, "sh"}, command...)
}

// buildPlugin builds NAME.so, which burns 0.2 s in a function of that name.
func (s sandbox) buildPlugin(name string, flags ...string) string {
	return s.Compile([]string{"gcc", "-shared", "-fPIC", "-DKERNEL=" + name}, name+".so", "kernel_plugin.c", flags...)
}

func TestMoreLibrariesThanDescriptors(t *testing.T) {
	s := newSandbox(t, mpitest.MPICH())
	s.Compile([]string{"gcc"}, "app", "libraries.c")
	for _, name := range []string{"idle", "other", "first", "deleted", "replaced"} {
		s.buildPlugin(name)
	}
	s.Must("sh", "-c", `mkdir lib && tee $(seq -f lib/%g.so 0 599) <idle.so >/dev/null && tee $(seq -f lib/%g.so 600 1199) <idle.so >/dev/null &&
		cp first.so lib/0.so && cp deleted.so lib/600.so && cp replaced.so lib/1199.so`)
	job := s.Must(limited("-n 1024", "gprof-mpi", "run", "-q", "-o", "result", "./app", "many", "1200")...)
	if job.Err.Len() > 0 {
		t.Error(job)
	}
	r := s.report("result")
	s.wantJob(r, report.Completed, 1)
	s.wantSelf(r, map[string]float64{"first": 0.2, "deleted": 0.4, "replaced": 0.4})
}

func TestPluginsThatTakeTurnsAtOnePath(t *testing.T) {
	for _, how := range []string{"overwrite", "recreate"} {
		for _, buildID := range []string{"sha1", "none"} {
			// With 64 descriptors, the collector keeps none for files.
			for _, descriptors := range []string{"1024", "64"} {
				t.Run(strings.Join([]string{how, buildID, descriptors}, "-"), func(t *testing.T) {
					s := newSandbox(t, mpitest.MPICH())
					app := s.Compile([]string{"gcc"}, "app", "libraries.c")
					one, two := s.buildPlugin("one", "-Wl,--build-id="+buildID), s.buildPlugin("two", "-Wl,--build-id="+buildID)
					s.Must(limited("-n "+descriptors, "gprof-mpi", "run", "-o", "result", app, how, one, two, one)...)
					r := s.report("result")
					s.wantSelf(r, map[string]float64{"one": 0.4, "two": 0.2})
					s.wantNotes(r)
				})
			}
		}
	}
}

// Only the ranks have the limit, and so the collector: the launcher could not live with it.
func TestMoreRanksThanDescriptors(t *testing.T) {
	const ranks, refusal = 24, "no descriptor left for this rank; raise `ulimit -Hn`"
	s := newSandbox(t, mpitest.OpenMPI())
	job := s.Must(s.run(ranks, limited("-n 72", s.Build("endings.c"))...)...)
	r := s.report("result")
	refused := strings.Count(job.Err.String(), refusal)
	if refused == 0 || len(r.Ranks) != ranks-refused || len(r.Job.MissingRanks) != refused || strings.Contains(job.Err.String(), "cannot write") {
		t.Fatalf("%d ranks are recorded, and %d refused\n%s", len(r.Ranks), refused, job)
	}
	s.wantTallies(r)
	s.wantText(noteOf(r, "missing-ranks"), fmt.Sprint(r.Job.MissingRanks[0]))
}
