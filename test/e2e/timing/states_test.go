package timing

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// withThreads returns a sandbox with states.c, for one rank that has all cores.
func withThreads(t *testing.T, o mpitest.OpenMP) *mpitest.Sandbox {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.Env = append(s.Env, "OMPI_MCA_hwloc_base_binding_policy=none")
	s.BuildOpenMP(o, "timing/states.c")
	return s
}

// playStates requires what holds in every scene, and returns what the last rank has lost by its own clock.
func playStates(s *mpitest.Sandbox, ranks int, scene string) (r *report.Report, lost float64) {
	s.Helper()
	r = s.Profile(ranks, "./app", scene)
	for _, rank := range r.Ranks {
		for _, thread := range rank.Threads {
			if thread.Time != nil {
				s.WantNear("the sum of a thread's states", thread.Time.Seconds(), *thread.LifeSeconds, *thread.LifeSeconds/50)
			}
		}
		s.WantBetween("the main thread's life", *rank.Threads[0].LifeSeconds, s.Measured(rank.Rank, "life"), s.Measured(rank.Rank, "life")+1)
	}
	for _, h := range r.Hotspots {
		if profile.IsOpenMPRuntime(h.Module) && h.Samples > 0 && !strings.HasPrefix(h.Function, "omp_get_") {
			s.Errorf("%s of %s is a hotspot", h.Function, path.Base(h.Module))
		}
	}
	return r, s.Measured(ranks-1, "lost")
}

// wantFirst requires the first finding. Where other work has taken the cores, the report says so, and withholds what that makes doubtful.
func wantFirst(s *mpitest.Sandbox, r *report.Report, kind string, saving float64, parts ...string) {
	s.Helper()
	var queued float64
	for _, rank := range r.Ranks {
		for _, t := range rank.Threads {
			if t.QueuedSeconds != nil && t.Time != nil {
				queued += *t.QueuedSeconds
			}
		}
	}
	lacked := queued > max(*r.Job.WallSeconds/10, saving/2.5) && kind != "starved"
	if len(r.Findings) == 0 || r.Findings[0].Kind != kind {
		if lacked {
			s.Skipf("the threads lacked cores for %.2f s, so the findings are not judged", queued)
		}
		s.Fatalf("want %s first in %+v", kind, r.Findings)
	}
	s.WantText(r.Findings[0].Message, parts...)
	tolerance := saving / 4
	if lacked {
		tolerance += queued
	}
	s.WantNear("the saving", *r.Findings[0].SavingSeconds, saving, tolerance)
}

func wantGainOfHalving(s *mpitest.Sandbox, r *report.Report, function string, gain float64) {
	s.Helper()
	var p report.Prediction
	s.Check(json.Unmarshal([]byte(s.Output("predict", "result", "--speed-up", function+"=2", "--format", "json")), &p))
	s.WantNear("the gain of halving "+function, p.WallSeconds-p.PredictedSeconds, gain, gain/4+r.Time.NoCore)
}

func wantNoFinding(s *mpitest.Sandbox, r *report.Report, kinds ...string) {
	s.Helper()
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return slices.Contains(kinds, f.Kind) }) {
		s.Errorf("want none of %v in %+v", kinds, r.Findings)
	}
}

func secondsIn(r *report.Report, state, caller string) (seconds float64) {
	for _, w := range r.Waits {
		if w.State == state && w.Caller != nil && *w.Caller == caller {
			seconds += w.Seconds
		}
	}
	return seconds
}

func TestThreadsLoseWhatTheirOwnClocksSay(t *testing.T) {
	mpitest.EachOpenMP(t, func(t *testing.T, o mpitest.OpenMP) {
		s := withThreads(t, o)
		for scene, function := range map[string]string{"imbalance": "uneven_loop", "phases": "phases", "tasks": "tasks"} {
			s.Subtest(scene, func(s *mpitest.Sandbox) {
				r, lost := playStates(s, 1, scene)
				s.WantNear("the imbalance", s.Region(r, function).ImbalanceSeconds, lost, lost/10+r.Time.NoCore)
				s.WantNear("the time under main", s.Hotspot(r, "main").TotalSeconds, s.Hotspot(r, "work").TotalSeconds, 0.05)
				s.WantBetween("the time under the region", s.Hotspot(r, function).TotalSeconds, s.Hotspot(r, "work").TotalSeconds, r.Time.Seconds())
				wantFirst(s, r, "thread-imbalance", lost, "in "+function+" (states.c:")
				s.WantNear("the threads' efficiency", *r.Efficiency.Threads, 1 - lost / *r.Job.WallSeconds, 0.06)
			})
		}
		s.Subtest("serial", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "serial")
			s.WantNear("the serial time", r.OpenMP.SerialSeconds, lost, lost/10)
			wantFirst(s, r, "serial-section", lost/2, "in work, called from serial_part")
		})
		s.Subtest("critical", func(s *mpitest.Sandbox) {
			// The gain is a share of few samples.
			s.Env = append(s.Env, "GPROF_MPI_SAMPLE_RATE=250")
			r, lost := playStates(s, 1, "critical")
			s.WantNear("the time in locks", r.Time.Lock, lost, lost/10)
			s.WantNear("that under its function", secondsIn(r, "lock", "critical"), lost, lost/10)
			wantFirst(s, r, "lock-contention", lost/2, "in critical (states.c:")
			wantGainOfHalving(s, r, "hold", lost/2)
			region := s.Region(r, "critical")
			s.WantBetween("its imbalance and overhead", region.ImbalanceSeconds+region.OverheadSeconds, 0, lost/10+r.Time.NoCore)
			s.WantNear("the threads' efficiency", *r.Efficiency.Threads, 1 - lost/2 / *r.Job.WallSeconds, 0.06)
		})
		s.Subtest("open_region", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "open_region")
			region := s.Region(r, "open_region")
			if region.Calls != 1 || region.Threads != 2 {
				s.Errorf("%+v", region)
			}
			s.WantNear("its time", region.Seconds, *r.Job.WallSeconds, 0.1+*r.Job.FinalizeSeconds)
			s.WantNear("its imbalance", region.ImbalanceSeconds, lost, lost/10+r.Time.NoCore)
			s.WantNear("the waiting in it", secondsIn(r, "thread_wait", "open_region"), r.Time.ThreadWait, r.Time.ThreadWait/10)
		})
		s.Subtest("overlap", func(s *mpitest.Sandbox) {
			r, overlapped := playStates(s, 1, "overlap")
			s.WantBetween("the imbalance", s.Region(r, "overlap").ImbalanceSeconds, 0, overlapped/10+r.Time.NoCore)
		})
		s.Subtest("both_in_mpi", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "both_in_mpi")
			s.WantNear("the imbalance", s.Region(r, "both_in_mpi").ImbalanceSeconds, lost, lost/10+r.Time.NoCore)
		})
		s.Subtest("once", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "once")
			wantNoFinding(s, r, "thread-imbalance", "openmp-overhead")
			wantFirst(s, r, "lock-contention", lost/2, "in once (states.c:")
		})
		s.Subtest("dependent_iterations", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "dependent_iterations")
			wantNoFinding(s, r, "openmp-overhead")
			s.WantNear("the time in locks", r.Time.Lock, lost, lost/4+r.Time.NoCore)
		})
		s.Subtest("serial_off_main", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "serial_off_main")
			wantFirst(s, r, "serial-section", lost/2, "called from serial_part")
		})
		s.Subtest("teams", func(s *mpitest.Sandbox) {
			r, _ := playStates(s, 1, "teams")
			if regions := r.OpenMP.Regions; len(regions) != 1 || regions[0].Calls != 200 || regions[0].Threads != 2 {
				s.Errorf("%+v", regions)
			}
		})
		s.Subtest("worker_writes", func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 1, "worker_writes")
			wantGainOfHalving(s, r, "save", lost/2)
			wantFirst(s, r, "slow-io", lost, "in write_blocks")
		})
		s.Subtest("lone_critical", func(s *mpitest.Sandbox) {
			r, _ := playStates(s, 1, "lone_critical")
			if r.Time.ThreadWait > 0 || slices.ContainsFunc(r.Notes, func(n report.Note) bool { return n.Kind == "unseen-openmp" }) {
				s.Errorf("one thread has %+v and the notes %+v", r.Time, r.Notes)
			}
		})
	})
}

func TestAContendedMutexIsAFindingAndAnIdlePoolIsNone(t *testing.T) {
	s := withThreads(t, mpitest.OpenMPRuntimes[0])
	r, lost := playStates(s, 1, "idle_pool")
	s.WantBetween("the pool's waiting", r.Time.Lock, 0.9*lost-r.Time.NoCore, 1.1*lost+3*(*r.Job.FinalizeSeconds+0.1))
	wantNoFinding(s, r, "lock-contention")
	r, _ = playStates(s, 1, "background_lock")
	wantNoFinding(s, r, "lock-contention")
	r, lost = playStates(s, 1, "mutexes")
	s.WantNear("the waiting for the mutex", secondsIn(r, "lock", "take_turns"), lost, lost/10)
	wantFirst(s, r, "lock-contention", lost/2, "in take_turns (states.c:")
}

func TestAWaitEndsWithAJumpAndAFullPipeHasAPath(t *testing.T) {
	s := withThreads(t, mpitest.OpenMPRuntimes[0])
	r, waited := playStates(s, 1, "full_pipe")
	s.WantNear("the waiting for the reader", secondsIn(r, "other", "feed_slow_reader"), waited, waited/10)
	for _, flag := range []string{"-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"} {
		s.Build("timing/states.c", "-fopenmp", flag)
		r, slept := playStates(s, 1, "left_sleep")
		s.WantNear("the sleep with "+flag, r.Time.Sleep, slept, slept/10)
	}
}

func TestAJoinedWriterHoldsItsRankUp(t *testing.T) {
	s := withThreads(t, mpitest.OpenMPRuntimes[0])
	r, lost := playStates(s, 1, "joined_writer")
	wantGainOfHalving(s, r, "save", lost/2)
	wantFirst(s, r, "slow-io", lost, "in write_blocks")
}

func TestFormattingCountsForItsOwnFile(t *testing.T) {
	s := withThreads(t, mpitest.OpenMPRuntimes[0])
	r, lost := playStates(s, 1, "two_files")
	text := slices.IndexFunc(r.IO.Files, func(f report.File) bool { return path.Base(f.Path) == "text.dat" })
	s.WantNear("the time on the text", r.IO.Files[text].Seconds, lost, lost/4+r.Time.NoCore)
}

func TestALateRankIsGivenItsStateAndFunction(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.BuildOpenMP(mpitest.OpenMPRuntimes[0], "timing/states.c")
	for _, c := range []struct {
		function, state, finding string
		cause                    report.Cause
	}{
		{"write_blocks", "io", "slow-io", report.InIO},
		{"write_bytes", "io", "small-io", report.InIO},
		{"write_text", "io", "slow-io", report.InIO},
		{"write_by_mpi", "io", "slow-io", report.InIO},
		{"take_naps", "sleep", "late-rank", report.OffCPU},
		{"await_lock", "lock", "", report.InLock},
	} {
		s.Subtest(c.function, func(s *mpitest.Sandbox) {
			r, lost := playStates(s, 2, "late_by_"+c.function)
			// Formatting is sampled, and a short write is little more than its wrapper.
			s.WantNear("the time under the function", secondsIn(r, c.state, c.function), lost, lost/5+r.Ranks[1].Time.NoCore)
			s.WantCulprits(r, 1)
			if got := r.Culprits[0]; got.Cause != c.cause || got.Function == nil || *got.Function != c.function {
				text, _ := json.Marshal(got)
				s.Errorf("want the cause %s in %s", c.cause, text)
			}
			s.WantBetween("the transfer", r.Waiting.TransferSeconds, 0, lost/4+r.Time.NoCore)
			wantGainOfHalving(s, r, c.function, lost/2)
			if c.finding != "" {
				wantFirst(s, r, c.finding, lost, c.function)
			}
		})
	}
}

func TestPageFaultsAreSystemTimeOfTheirFunction(t *testing.T) {
	s := withThreads(t, mpitest.OpenMPRuntimes[0])
	r, system := playStates(s, 1, "faults")
	// Both the kernel's figure and ours come from its ticks.
	s.WantNear("the system time", r.Time.System, system, 0.25)
	faulting, computing := s.Hotspot(r, "touch_temporary"), s.Hotspot(r, "only_compute")
	s.WantBetween("the faults' share of their function", *faulting.PageFaultSeconds/faulting.SelfSeconds, 0.5, 1)
	s.WantBetween("the system time of the other", *computing.SystemSeconds, 0, 0.05)
	if faulting.Kernel != nil {
		t.Errorf("page faults have the verdict %s", faulting.Kernel.Summary)
	}
	wantFirst(s, r, "page-faults", system, "in touch_temporary")
}

func TestStarvationIsSaidFirst(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.BuildOpenMP(mpitest.OpenMPRuntimes[0], "timing/states.c")
	r, lost := playStates(s, 1, "starved")
	s.WantNear("the time without a core", r.Time.NoCore, lost, lost/5)
	wantFirst(s, r, "starved", lost, "rank 0")
	s.WantText(r.Conclusion[:20], "Other processes")
}
