package exact

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestProgramIsUndisturbed(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.ErrorsReturn)
		app := s.Build("exact/undisturbed.c")
		s.Must(s.MPI.Launch("2", app)...)
		s.WantTallies(s.Profile(2, app))
	})
}

func TestErrorsOfCompletionCallsAreUnchanged(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.ErrorsReturn)
		plain := s.Must(s.MPI.Launch("2", s.Build("exact/truncated.c"))...).Out.String()
		if got := s.Must(s.Profiling(2, "./app")...).Out.String(); got != plain || strings.Count(got, "\n") != 16 {
			s.Errorf("without:\n%s\nwith:\n%s", plain, got)
		}
	})
}

func TestInertWithoutMPI(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	// No pipe, whose ends the shell holds for a moment.
	const look = "env -C /proc/$$ ls fd; set -- /proc/$$/task/*; echo $#; grep -E '^Sig(Cgt|Blk|Ign)' /proc/self/status; " +
		"grep -c -e memfd -e rwx /proc/$$/maps; mpirun.openmpi -n 1 echo launched; ls"
	plain := s.Must("sh", "-c", look)
	s.Env = append(s.Env, "LD_PRELOAD="+s.Library())
	if preloaded := s.Must("sh", "-c", look); preloaded.Out.String() != plain.Out.String() || preloaded.Err.Len() > 0 {
		t.Errorf("without:\n%s\nwith:\n%s", plain, preloaded)
	}
}

func TestSecondTool(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.Write("both", "#!/bin/sh\nLD_PRELOAD=$LD_PRELOAD:$PWD/tool.so exec "+s.Build("common/endings.c"))
		for _, source := range []string{"exact/other_tool.c", "exact/next_tool.c"} {
			buildWithMPI(s, s.MPI, "tool.so", source)
			if out := s.Must(s.Profiling(2, "./both")...).Out.String(); strings.Count(out, "the other tool saw 100") != 2 {
				s.Errorf("%s printed %q", source, out)
			}
			s.WantTallies(s.Report("result"))
			s.Must("rm", "-r", "result")
		}
	})
}

func TestUnknownMPI(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.BuildLibrary("libstub.so", "common/stub_mpi.c")
	s.Must("gprof-mpi", "run", "-o", "result", s.BuildPlain("app", "exact/stub_user.c", s.Path("libstub.so")))
	r := s.Completed(1, "result")
	s.WantFunctions("the job", r.MPI.Functions, "MPI_Send 2 null null")
	s.WantNotes(r, "unknown-mpi")
}

func TestOnlySomeProgramsProfiled(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		app := s.Build("common/endings.c")
		s.Must(s.Profiling(1, app, ":", "-n", "1", "env", "-u", "LD_PRELOAD", app)...)
		r := s.Report("result")
		if r.Job.Status != report.Completed || !slices.Equal(r.Job.MissingRanks, []int{1}) {
			s.Errorf("%+v", r.Job)
		}
		s.WantTallies(r)
		s.WantNotes(r, "missing-ranks")
	})
}

func TestSpawnedWorldIsAJobOfItsOwn(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.Env = append(s.Env, "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo")
	s.Must(s.Profiling(1, s.Build("common/spawn.c"))...)
	s.WantFunctions("the parent", s.Report("result", "--job", "1").MPI.Functions,
		"MPI_Comm_get_parent 1 0 0", "MPI_Comm_spawn 1 0 0", "MPI_Bcast 1 20 0", "MPI_Comm_disconnect 1 0 0")
	s.WantFunctions("the children", s.Report("result", "--job", "2").MPI.Functions,
		"MPI_Comm_get_parent 2 0 0", "MPI_Bcast 2 0 40", "MPI_Comm_disconnect 2 0 0")
}

func TestEarlyEnds(t *testing.T) {
	for how, status := range map[string]report.Status{
		"abort": report.Aborted, "crash": report.Failed, "kill": report.Failed, "exit": report.Failed, "exec": report.Failed,
	} {
		t.Run(how, func(t *testing.T) {
			mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
				app := s.Build("common/endings.c")
				job := s.Try(s.Profiling(2, app, how)...)
				r := s.Report("result")
				s.WantJob(r, status, 2)
				if job.Code() == 0 || *r.Job.ExitCode != job.Code() || r.Job.FinalizeSeconds != nil {
					s.Errorf("%+v\n%s", r.Job, job)
				}
				if how == "abort" && *r.Job.Abort != (report.Abort{Rank: 1, Code: 7}) {
					s.Errorf("%+v", r.Job.Abort)
				}
				// The receive that never returned has its time, and is no call.
				waiting := r.Ranks[0]
				if recv := s.Function(waiting.Functions, "MPI_Recv"); recv.Seconds < 0.25 || *waiting.MPISeconds < 0.25 {
					s.Errorf("rank 0 waited 0.3 s or more, but has %+v", recv)
				}
				s.WantTallies(&report.Report{Ranks: r.Ranks[:1]}, "MPI_Recv 0 0 0")
				s.WantTallies(&report.Report{Ranks: r.Ranks[1:]})
			})
		})
	}
}

func TestInterrupt(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		job := s.Command(s.Profiling(2, s.Build("common/endings.c"), "hang")...).Begin()
		awaitReady(s, 2)
		var live *report.Report
		s.Await("a checkpoint that shows the hang", func() bool {
			if s.Try("gprof-mpi", "report", "result").Code() == 0 {
				live = s.Report("result")
			}
			return live != nil && len(live.Ranks) == 2 &&
				!slices.ContainsFunc(live.Ranks, func(r report.Rank) bool { return r.Threads[0].UnfinishedCall != "MPI_Recv" })
		})
		s.WantJob(live, report.Running, 2)

		s.Signal(-job.Process.Pid, syscall.SIGINT) // as Ctrl-C does
		s.WantText(job.End().Err.String(), "The job ended early", "MPI_Recv never returned on ranks 0-1")
		r := s.Report("result")
		s.WantJob(r, report.Failed, 2)
		s.WantTallies(r, "MPI_Recv 0 0 0")
	})
}

// startGated starts a job that waits, before it finalises, until the returned function is called.
func startGated(s *mpitest.Sandbox) (finish func() *mpitest.Job) {
	job := s.Command(s.Profiling(2, s.Build("common/endings.c"), "gate")...).Begin()
	awaitReady(s, 2)
	return func() *mpitest.Job {
		s.Write("go", "")
		return job.End().Want(0)
	}
}

func collectorPID(s *mpitest.Sandbox) int {
	s.Helper()
	pids := s.Processes("gprof-mpi collect")
	if len(pids) != 1 {
		s.Fatalf("want one collector on the node, not %v", pids)
	}
	return pids[0]
}

func TestCollectorDies(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	finish := startGated(s)
	s.Signal(collectorPID(s), syscall.SIGKILL)
	s.WantText(finish().Err.String(), "had died; a new one has its records")
	s.WantTallies(s.Completed(2, "result"))
}

func TestCollectorHangs(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	job := s.Command(append([]string{"env", "GPROF_MPI_OUTPUT=result", "LD_PRELOAD=" + s.Library()},
		s.MPI.Launch("2", s.Build("common/endings.c"), "gate")...)...).Begin()
	awaitReady(s, 2)
	collector := collectorPID(s)
	s.Signal(collector, syscall.SIGSTOP)
	s.Write("go", "")
	job.End()
	s.Signal(collector, syscall.SIGCONT)
	job.Want(0, "has not finished writing")
	s.Await("the collector's end", func() bool { return s.Processes("") == nil })
	s.WantTallies(s.Report("result"))
}

func TestFolderBecomesUnwritable(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	finish := startGated(s)
	s.Check(os.Chmod(s.Path("result"), 0o555))
	s.WantText(finish().Err.String(), "cannot write the result to "+s.Path("result")+": permission denied")
	s.Must("chmod", "u+w", "result")
}

func TestDiskIsFull(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	if s.Try("unshare", "-rm", "true").Code() != 0 {
		t.Skip("a small file system needs user namespaces, which this machine forbids")
	}
	// The one page goes to the run file.
	job := s.Must("unshare", "-rm", "sh", "-c",
		"mkdir small && mount -t tmpfs -o size=4k none small && gprof-mpi run -o small/result "+s.Build("common/endings.c"))
	s.WantText(job.Err.String(), "no space left on device")
	if strings.Contains(job.Err.String(), "never called MPI_Init") {
		t.Errorf("the program is blamed:\n%s", job)
	}
}

func TestRecordingCannotStart(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.BuildLibrary("libstub.so", "common/stub_mpi.c")
	s.BuildPlain("app", "exact/stub_user.c", s.Path("libstub.so"))
	s.Write("alone.so", s.Read(s.Library()))
	for script, want := range map[string]string{
		"ulimit -f 100; LD_PRELOAD=" + s.Library() + " ./app": "raise `ulimit -f`",
		"PATH=/usr/bin LD_PRELOAD=$PWD/alone.so ./app":        "cannot start the collector",
	} {
		s.WantText(s.Must("sh", "-c", script).Err.String(), "the program runs without profiling", want)
	}
}

func TestProgramClosesOurDescriptors(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.WantTallies(s.Profile(2, s.Build("common/endings.c"), "close"))
}

// awaitReady waits until the ranks of endings.c have made their calls.
func awaitReady(s *mpitest.Sandbox, ranks int) {
	s.Helper()
	for rank := range ranks {
		s.Await("a rank's calls", func() bool { return s.Exists(fmt.Sprint("ready.", rank)) })
	}
}
