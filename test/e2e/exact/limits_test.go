package exact

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// gprof-mpi is built with cgo, as by `go install`, and without, as for a release.
func TestLittleAddressSpace(t *testing.T) {
	if mpitest.Race {
		t.Skip("the race detector needs terabytes of address space")
	}
	t.Parallel()
	for _, cgo := range []string{"CGO_ENABLED=1", "CGO_ENABLED=0"} {
		t.Run(cgo, func(t *testing.T) {
			executable := mpitest.Parallel(t, mpitest.MPICH()).Path("gprof-mpi")
			mpitest.AsDeveloper(t, []string{cgo}, "go", "build", "-o", executable, "./cmd/gprof-mpi")
			t.Run("every way to run", func(t *testing.T) {
				mpitest.EachMPI(t, func(s *mpitest.Sandbox) { wantEveryWayToRun(s, executable) })
			})
			t.Run("any limit", func(t *testing.T) { wantAnyLimit(mpitest.Serial(t), executable) })
		})
	}
}

func wantEveryWayToRun(s *mpitest.Sandbox, executable string) {
	app := s.Build("common/endings.c")
	launch := s.MPI.Launch("2")
	run := []string{executable, "run", "-o", "result"}
	s.Write("script", "#!/bin/sh\n"+strings.Join(s.MPI.Launch("2", app), " ")+"\n")
	// A preload of the user's own has a shell ask gprof-mpi before each rank starts, as on another host.
	ownPreload := []string{"-genv", "LD_PRELOAD", "libm.so.6"}
	if s.MPI.IsOpenMPI() {
		ownPreload = []string{"-x", "LD_PRELOAD=libm.so.6"}
	}
	bare := []string{"env", "LD_PRELOAD=" + s.Library(), "GPROF_MPI_EXE=" + executable, "GPROF_MPI_OUTPUT=" + s.Path("result")}
	for way, command := range map[string][]string{
		"with -n":           slices.Concat(run, []string{"-n", "2", app}),
		"around a launcher": slices.Concat(run, launch, []string{app}),
		"for each rank":     slices.Concat(launch, run, []string{app}),
		"around a script":   slices.Concat(run, []string{"./script"}),
		"behind a shell":    slices.Concat(run, launch, ownPreload, []string{app}),
		"as a bare preload": slices.Concat(bare, launch, []string{app}),
	} {
		s.Subtest(way, func(s *mpitest.Sandbox) {
			s.Must("rm", "-rf", "result")
			s.Must(mpitest.Limited("-v 1000000", command...)...)
			s.WantTallies(s.Completed(2, "result"))
		})
	}
}

// Go's runtime fails in another way in each part of this range.
func wantAnyLimit(s *mpitest.Sandbox, executable string) {
	// A login node has many cores, and its users like large stacks.
	s.Env = append(s.Env, "GOMAXPROCS=128")
	for _, kilobytes := range []int{500000, 740000, 1048576, 1240000, 2000000, 4000000} {
		s.Must("rm", "-rf", "result")
		run := mpitest.Limited("-s 262144", executable, "run", "-o", "result", "./app")
		s.Must(mpitest.Limited(fmt.Sprint("-v ", kilobytes), run...)...).Want(0, "heavy", "Full report")
		s.WantSelf(s.Report("result"), mpitest.SerialSeconds)
	}

	s.Must("rm", "-rf", "result")
	s.Try(mpitest.Limited("-S -v 1000000", executable, "run", "-o", "result", "sh", "-c", "ulimit -S -v; ulimit -H -v; exit 3")...).Want(3).WantOutput("1000000\nunlimited\n")
}

func TestASummaryThatOutgrowsTheAddressSpace(t *testing.T) {
	if mpitest.Race {
		t.Skip("the race detector needs terabytes of address space")
	}
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Check(synthetic.Write(s.Path("large"), synthetic.Options{Ranks: 8192}))
	mpitest.AsDeveloper(t, nil, "chmod", "-R", "a+rX", s.Path("large"))
	command := []string{"gprof-mpi", "run", "-o", "result", "sh", "-c", "cp large/node-* large/trace-* result; exit 3"}
	job := s.Try(mpitest.Limited("-v 300000", command...)...)
	s.WantText(job.Err.String(), "`ulimit -v 300000`", "gprof-mpi report result")
	// A slow host also shows its progress, in lines that end with a percentage.
	if said := job.Err.String(); job.Code() != 3 || strings.Count(said, "\n")-strings.Count(said, "%\n") != 1 {
		t.Errorf("want one line, and the command's status: %s", job)
	}

	// Only the summary has the soft limit raised.
	s.Must("rm", "-r", "result")
	s.WantText(s.Try(mpitest.Limited("-S -v 300000", command...)...).Err.String(), "Full report")
}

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
	r := s.Completed(1, "result")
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
