package exact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestFiveWaysToStart(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.Build("common/endings.c")
		launch := strings.Join(s.MPI.Launch("2"), " ")
		s.Write("run.sh", "test \"$1\" = 42 || exit 9\n"+launch+" ./app\n") // no #! line
		for _, way := range []struct {
			script string
			ranks  int
			tells  string
		}{
			{"gprof-mpi run -- ./app", 1, "MPI_Allreduce"},
			{"gprof-mpi run -n 3 -- ./app", 3, "Parallel efficiency"},
			{"gprof-mpi run -- ./run.sh 42", 2, "Parallel efficiency"},
			{launch + " gprof-mpi run -o gprof-mpi-named -- ./app", 2, "Parallel efficiency"},
			{launch + " gprof-mpi run -- ./app", 2, "Parallel efficiency"},
			{"LD_PRELOAD=$(gprof-mpi lib) ./run.sh 42", 2, "gprof-mpi report gprof-mpi-job-"},
			{"LD_PRELOAD=$(gprof-mpi lib) ./app", 1, "gprof-mpi report gprof-mpi-app-"},
		} {
			// The copy is taken the moment the job returns, and is read without the program.
			job := s.Must("sh", "-c", "PATH="+filepath.Dir(s.Executable)+":$PATH; "+way.script+" && cp -r gprof-mpi-* copy")
			if strings.Count(job.Err.String(), way.tells) == 0 || strings.Count(job.Err.String(), "gprof-mpi report") != 1 {
				s.Errorf("want %q, and one word on where the result is:\n%s", way.tells, job)
			}
			r := s.Completed(way.ranks, "copy")
			s.WantTallies(r)
			if !slices.Equal(r.Job.Command, []string{"./app"}) || len(r.OtherJobs) > 0 {
				s.Errorf("%s: %+v, %+v", way.script, r.Job, r.OtherJobs)
			}
			s.Must("sh", "-c", "rm -r copy gprof-mpi-* expected.*")
		}
	})
}

func TestScriptWithSeveralJobs(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.Compile(s.MPI.CC, "long", "common/imbalance.c", s.MPI.Libs...)
		short := strings.Join(s.MPI.Launch("2", s.Build("common/endings.c")), " ")
		s.Must("gprof-mpi", "run", "-o", "result", "--", "sh", "-c",
			fmt.Sprintf("%s; %s & %s; wait", short, strings.Join(s.MPI.Launch("2", "./long"), " "), short))
		r := s.Report("result")
		var programs []string
		for _, number := range []string{"1", "2", "3"} {
			one := s.Completed(2, "result", "--job", number)
			programs = append(programs, one.Job.Command[0])
			if one.Job.Command[0] == "./app" {
				s.WantFunctions("a short job", one.MPI.Functions, "MPI_Allreduce 200 1600 1600", "MPI_Comm_rank 2 0 0", "MPI_Comm_size 2 0 0")
			}
			s.WantBetween("the wall time of a job, beside the one that is shown", *one.Job.WallSeconds, 0, *r.Job.WallSeconds)
		}
		slices.Sort(programs)
		if !slices.Equal(programs, []string{"./app", "./app", "./long"}) || len(r.OtherJobs) != 2 {
			s.Errorf("%v, %+v", programs, r.OtherJobs)
		}
	})
}

func TestReusedLaunchIdentityStartsANewResult(t *testing.T) {
	s := mpitest.New(t, mpitest.MPICH()) // no other job may take the port in between
	s.Env = append(s.Env, "MPIEXEC_PORT_RANGE=41000:41010")
	launch := strings.Join(s.MPI.Launch("2"), " ")
	bare := "LD_PRELOAD=$(gprof-mpi lib) " + launch + " " + s.Build("common/endings.c")
	s.Must("sh", "-c", bare+" && "+bare)
	if results, _ := filepath.Glob(s.Path("gprof-mpi-job-*")); len(results) != 2 {
		t.Errorf("two launches made %v", results)
	}
	perRank := launch + " gprof-mpi run -o same ./app"
	s.Must("sh", "-c", perRank)
	s.WantText(s.Try("sh", "-c", perRank).Err.String(), "in use already")
}

func TestInAnAllocationRanksStartThroughSrun(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Write("srun", "#!/bin/sh\necho \"srun $*\"; exec mpirun.mpich \"$@\"")
	s.Env = append(s.Env, "SLURM_JOB_ID=5", "HYDRA_RMK=user", "HYDRA_LAUNCHER=fork", "PATH="+s.Dir+":/usr/bin:/bin")
	s.WantText(s.Output("run", "-n", "2", s.Build("common/endings.c")), "srun -n 2 ./app")
	s.Completed(2)
}

func TestStreamsAndStatusPassThrough(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	job := s.Command("sh", "-c", `gprof-mpi run -q -- sh -c 'cat; printf "[%s]" "$@"; echo extra >&5; exit 42' - '' 'a b' -n 5>extra`)
	job.Stdin = strings.NewReader("in\x00put")
	job.Begin().End().Want(42).WantOutput("in\x00put[][a b][-n]")
	s.Must("cat", "extra").WantOutput("extra\n")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGSEGV, syscall.SIGKILL, syscall.SIGUSR1} {
		job := s.Try("gprof-mpi", "run", "sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", signal))
		if got := job.ProcessState.Sys().(syscall.WaitStatus); !got.Signaled() || got.Signal() != signal {
			t.Errorf("want death by %v: %s", signal, job)
		}
	}
	s.WantIgnoredSignalsKept()
}

func TestEachSignalArrivesOnce(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.Write("count.py", `import signal
wanted = {signal.SIGINT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
open("ready.0", "w").write("1")
print(signal.sigwait(wanted) + signal.sigwait(wanted), signal.sigtimedwait(wanted, 0.7))`)
	for _, toGroup := range []int{1, -1} {
		os.Remove(s.Path("ready.0"))
		job := s.Command("gprof-mpi", "run", "/usr/bin/python3", "count.py").Begin()
		awaitReady(s, 1)
		s.Signal(toGroup*job.Process.Pid, syscall.SIGINT)
		s.Signal(toGroup*job.Process.Pid, syscall.SIGUSR1)
		job.End().Want(0).WantOutput("12 None\n")
	}
}

func TestColourOnlyOnATerminal(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	summary := s.Must(s.Profiling(4, s.Build("common/communicators.c"))...).Err.String()
	isProgress := func(l string) bool { return strings.HasPrefix(l, "gprof-mpi: ") && strings.HasSuffix(l, "%") } // only on a slow host
	lines := slices.DeleteFunc(strings.Split(summary, "\n"), isProgress)
	if len(lines) > 25 || slices.ContainsFunc(lines, func(l string) bool { return len(l) > 80 || strings.Contains(l, "\x1b") }) {
		t.Errorf("the summary is not one plain screen:\n%s", summary)
	}
	for setting, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		out := s.Must("script", "-qec", setting+" gprof-mpi report result", "/dev/null").Out.String()
		if strings.Contains(out, "\x1b[1m") != want {
			t.Errorf("with %s, colour should be %v:\n%q", setting, want, out)
		}
	}
}

func TestFactsOfHostAndProcess(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(2, s.Build("common/endings.c"))
	var name unix.Utsname
	var info unix.Sysinfo_t
	if unix.Uname(&name) != nil || unix.Sysinfo(&info) != nil {
		t.Fatal("the kernel will not describe itself")
	}
	if h := r.Hosts[0]; h.Name != unix.ByteSliceToString(name.Nodename[:]) || h.Kernel != unix.ByteSliceToString(name.Release[:]) ||
		h.MemoryBytes != info.Totalram*uint64(info.Unit) || h.Ranks != 2 || h.LogicalCPUs < 1 {
		t.Errorf("%+v", h)
	}
	if rank := r.Ranks[1]; fmt.Sprintln(rank.PID) != s.Read("ready.1") || *rank.PeakMemoryBytes < 1<<20 {
		t.Errorf("%+v", rank)
	}
}

// TestScripts runs the commands in scripts/, beside programs for both of Debian's MPIs.
func TestScripts(t *testing.T) {
	s := mpitest.New(t, mpitest.MPICH())
	s.Compile(mpitest.OpenMPI().CC, "for-openmpi", "common/endings.c")
	s.Compile(mpitest.MPICH().CC, "for-mpich", "common/endings.c")
	stub := mpitest.Repository("testdata/common/stub_mpi.c")
	s.BuildPlain("all-static", "exact/stub_user.c", stub, "-static")
	s.BuildPlain("mpi-static", "exact/stub_user.c", stub)
	s.BuildLibrary("libgone.so", "common/stub_mpi.c")
	s.BuildPlain("needs-library", "exact/stub_user.c", "-L.", "-lgone")
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "scripts",
		Setup: func(e *testscript.Env) error {
			// The scripts run as the tests' own user, who may not be the cache's.
			e.Vars = slices.Concat(s.Env, mpitest.OpenMPI().Env, []string{
				"WORK=" + e.WorkDir, "PROGRAMS=" + s.Dir, "BIN=" + filepath.Dir(s.Executable),
				"GPROF_MPI_CACHE=" + cache, "HOME=" + e.WorkDir, "TMPDIR=" + e.WorkDir,
				"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
			})
			return nil
		},
	})
}

func TestUnwritableFolderIsRefusedBeforehand(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Must("mkdir", "-m", "555", "locked")
	for _, dir := range []string{"locked", "locked/result"} {
		s.Try("gprof-mpi", "run", "-o", dir, "echo", "started").Want(125, "cannot write the result to "+dir+": permission denied").WantOutput("")
	}
}

func TestOneDamagedNodeFile(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	// A collector is elected by the folder's spelling, so this gives each rank its own, as two nodes would.
	s.Write("apart", "#!/bin/sh\ntest $PMI_RANK = 0 || GPROF_MPI_OUTPUT=$GPROF_MPI_OUTPUT/\nexec "+s.Build("common/endings.c"))
	s.Profile(2, "./apart")
	files, _ := filepath.Glob(s.Path("result/node-*"))
	if len(files) != 2 {
		t.Fatal(files)
	}
	s.Check(os.Truncate(files[0], 100))
	r := s.Report("result")
	s.WantNotes(r, "damaged-file", "missing-ranks")
	s.WantTallies(r)
	if len(r.Ranks) != 1 || !strings.Contains(r.Notes[0].Message, filepath.Base(files[0])) {
		t.Errorf("%d ranks, %v", len(r.Ranks), r.Notes)
	}
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Env = append(s.Env, "GPROF_MPI_CACHE="+s.Path("cache"))
	// Four at once compile it once.
	job := s.Must("sh", "-c", "for i in 1 2 3 4; do gprof-mpi lib & done; wait")
	if paths := slices.Compact(strings.Fields(job.Out.String())); len(paths) != 1 || strings.Count(job.Err.String(), "compiling") != 1 {
		t.Fatal(job)
	}
	s.Check(os.Truncate(s.Library(), 5000))
	s.WantTallies(s.Profile(2, s.Build("common/endings.c")))
}
