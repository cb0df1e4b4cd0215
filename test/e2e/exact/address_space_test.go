package exact

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// eachBuild runs a test with a gprof-mpi that is built with cgo, as by `go install`, and without, as for a release.
func eachBuild(t *testing.T, test func(t *testing.T, executable string)) {
	if mpitest.Race {
		t.Skip("the race detector needs terabytes of address space")
	}
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("it builds gprof-mpi, and needs Go")
	}
	for _, cgo := range []string{"CGO_ENABLED=1", "CGO_ENABLED=0"} {
		t.Run(cgo, func(t *testing.T) {
			executable := mpitest.New(t, mpitest.MPICH()).Path("gprof-mpi")
			build := exec.Command("go", "build", "-o", executable, "./cmd/gprof-mpi")
			build.Dir, build.Env = mpitest.Repository(), append(os.Environ(), cgo)
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			test(t, executable)
		})
	}
}

func TestEveryWayToRunInLittleAddressSpace(t *testing.T) {
	eachBuild(t, func(t *testing.T, executable string) {
		mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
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
				s.Run(way, func(t *testing.T) {
					in := new(*s)
					in.T = t
					in.Must("rm", "-rf", "result")
					in.Must(mpitest.Limited("-v 1000000", command...)...)
					r := in.Report("result")
					in.WantJob(r, report.Completed, 2)
					in.WantTallies(r)
				})
			}
		})
	})
}

// Go's runtime fails in another way in each part of this range.
func TestAnyLimitOnAddressSpace(t *testing.T) {
	eachBuild(t, func(t *testing.T, executable string) {
		s := mpitest.Serial(t)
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
			t.Errorf("the command has lost its limits or its status: %s", job)
		}
	})
}

func TestASummaryThatOutgrowsTheAddressSpace(t *testing.T) {
	if mpitest.Race {
		t.Skip("the race detector needs terabytes of address space")
	}
	s := mpitest.New(t, mpitest.MPICH())
	if err := synthetic.Write(s.Path("large"), synthetic.Options{Ranks: 8192}); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("chmod", "-R", "a+rX", s.Path("large")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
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
