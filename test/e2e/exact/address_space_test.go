package exact

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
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
			r := s.Report("result")
			s.WantJob(r, report.Completed, 2)
			s.WantTallies(r)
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
		job := s.Must(mpitest.Limited(fmt.Sprint("-v ", kilobytes), run...)...)
		s.WantText(job.Err.String(), "heavy", "Full report")
		s.WantSelf(s.Report("result"), mpitest.SerialSeconds)
	}

	s.Must("rm", "-rf", "result")
	job := s.Try(mpitest.Limited("-S -v 1000000", executable, "run", "-o", "result", "sh", "-c", "ulimit -S -v; ulimit -H -v; exit 3")...)
	if job.Out.String() != "1000000\nunlimited\n" || job.Code() != 3 {
		s.Errorf("the command has lost its limits or its status: %s", job)
	}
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
	if job.Code() != 3 || strings.Count(job.Err.String(), "\n") != 1 {
		t.Errorf("want one line, and the command's status: %s", job)
	}

	// Only the summary has the soft limit raised.
	s.Must("rm", "-r", "result")
	s.WantText(s.Try(mpitest.Limited("-S -v 300000", command...)...).Err.String(), "Full report")
}
