package timing

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// onSomeMPIs runs a test alone on Open MPI, and under Accuracy on every MPI.
func onSomeMPIs(t *testing.T, test func(s *mpitest.Sandbox)) {
	if mpitest.Accuracy {
		mpitest.EachMPIAlone(t, test)
		return
	}
	test(mpitest.Alone(t, mpitest.OpenMPI()))
}

// blamed plays a scene of culprits.c. It requires that rank 1 alone is blamed, for what rank 0 has waited by its own clock.
func blamed(s *mpitest.Sandbox, scene string) report.Culprit {
	s.Helper()
	r := s.Profile(2, s.Build("timing/culprits.c"), scene)
	s.WantCulprits(r, 1)
	truth, w := s.Measured(0, "waited"), r.Ranks[0].Waiting
	tolerance := waitTolerance + truth/10
	s.WantNear("the waiting", w.Seconds+w.BetweenPollsSeconds, truth, tolerance)
	s.WantBetween("the waiting caused", r.Culprits[0].WaitingCausedSeconds, truth-tolerance, truth+w.FinalizeSeconds+tolerance)
	return r.Culprits[0]
}

func wantSlow(s *mpitest.Sandbox, c report.Culprit) {
	s.Helper()
	if c.Function == nil || *c.Function != "slow" {
		text, _ := json.Marshal(c)
		s.Errorf("want the function slow in %s", text)
	}
}

func TestTheCulpritIsFoundHoweverRanksWait(t *testing.T) {
	onSomeMPIs(t, func(s *mpitest.Sandbox) {
		for _, scene := range []string{
			"overlapped_sends", "many_tags", "freed_communicators", "neighbour_collective", "truncated",
			"several_sites", "back_off", "heartbeat", "two_requests", "drained", "consensus", "blocked_listener", "polling_listener",
			"overlapped_collective", "thread_for_each_step", "thread_for_each_call",
		} {
			s.Subtest(scene, func(s *mpitest.Sandbox) { wantSlow(s, blamed(s, scene)) })
		}
	})
}

func TestARankThatWorksMoreAndLacksACoreIsReportedAsBoth(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	c := blamed(s, "shared_core")
	wantSlow(s, c)
	const planted = 0.36
	s.WantNear("its extra work", c.Extra.ComputingSeconds, planted, planted/4)
	s.WantNear("its time without a core", c.Extra.NoCoreSeconds, s.Measured(0, "waited")-planted, s.Measured(0, "waited")/4)
	s.WantText(s.Report("result").Conclusion, " in slow", " core")
}

func TestASleeperAfterManyThreadsIsAsleep(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	r := s.Profile(2, s.Build("timing/culprits.c"), "sleeper")
	s.WantCulprits(r, 1)
	if c := r.Culprits[0]; c.Cause != report.OffCPU || c.Function == nil || *c.Function != "sleeper" || c.WaitingCausedSeconds < 0.9*s.Measured(0, "waited") {
		t.Errorf("%+v", c)
	}
}

func TestAHungJobHasItsCulprit(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	job := s.Command(s.Profiling(2, s.Build("timing/culprits.c"), "hung")...).Begin()
	const enough = 1.5 // seconds in MPI_Recv
	var running report.Report
	s.Await("rank 0 to hang", func() bool {
		asked := s.Try("gprof-mpi", "report", "-f", "json", "result")
		return json.Unmarshal(asked.Out.Bytes(), &running) == nil && len(running.Ranks) == 2 && running.Waiting != nil &&
			running.Ranks[0].MPISeconds != nil && *running.Ranks[0].MPISeconds > enough
	})
	s.Check(job.Process.Signal(syscall.SIGTERM))
	job.End()
	s.WantCulprits(&running, 1)
	ended := s.Report("result")
	s.WantCulprits(ended, 1)
	w := ended.Ranks[0].Waiting
	s.WantBetween("the transfer", w.TransferSeconds, 0, w.Seconds/10)
	s.WantNear("the waiting caused", ended.Culprits[0].WaitingCausedSeconds, w.Seconds, w.Seconds/10)
}
