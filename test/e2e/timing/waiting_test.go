package timing

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func kindsOf(s *report.Split) map[string]float64 {
	kinds := map[string]float64{}
	for _, k := range s.Kinds {
		kinds[k.Kind] = k.Seconds
	}
	return kinds
}

func TestEachKindOfWaiting(t *testing.T) {
	kinds := map[string]string{
		"barrier": "collective", "split": "collective", "bcast": "late-root", "reduce": "early-reduce",
		"recv": "late-sender", "tags_in_another_order": "late-sender", "probe": "late-sender", "ssend": "late-receiver",
		"exchange": "late-receiver", "large_isend": "request", "irecv": "request", "ibarrier": "request", "persistent": "request",
		"spinning": "polling", "sleeping": "polling", "overlap": "", "quick_work": "", "transfer": "",
		"fence": "one-sided", "late_post": "one-sided", "late_complete": "one-sided", "lock": "one-sided",
	}
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		r := s.Profile(2, s.Build("timing/waits.c"))
		s.WantNotes(r, "unknown-sizes")
		s.WantNear("the wait to finalise", r.Ranks[0].Waiting.FinalizeSeconds, 0.15, 0.02)
		lines := strings.Split(strings.TrimSpace(s.Read("waits")), "\n")
		if len(lines) != len(kinds) || r.Waiting.Estimated || r.Culprits[0].Rank != 1 || r.Culprits[0].Cause != report.OffCPU {
			s.Fatalf("%d scenes, %+v, %+v", len(lines), r.Waiting, r.Culprits)
		}
		for _, line := range lines {
			var scene string
			var late float64
			if _, err := fmt.Sscan(line, &scene, &late); err != nil {
				s.Fatal(err)
			}
			r := s.Report("result", "--region", scene)
			w := r.Ranks[0].Waiting
			if kinds[scene] == "" {
				if w.Seconds+w.BetweenPollsSeconds > 0.02+w.TransferSeconds/4 {
					s.Errorf("%s: %+v", scene, w)
				}
				continue
			}
			kind := kinds[scene]
			if scene == "exchange" && strings.HasPrefix(s.MPI.Name, "intel") { // its send returns at once
				kind = "request"
			}
			s.WantNear(scene+": "+kind, kindsOf(w)[kind], late, 0.02)
			s.WantNear(scene+": within and between calls", w.Seconds+w.BetweenPollsSeconds, late, 0.02)
			s.WantNear(scene+": caused", r.Ranks[1].Waiting.CausedSeconds, late, 0.02)
			s.WantNear(scene+": the parts of the MPI time", w.Seconds+w.TransferSeconds, *r.Ranks[0].MPISeconds, 1e-6)
		}
	})
}

func TestBusyRanksOnTwoCores(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.Build("common/planted.c")
		p := mpitest.Plan{Pattern: "nested", Ranks: 8, Steps: 4, Base: 10 * time.Millisecond, Extra: 150 * time.Millisecond, Culprits: []int{5}, Busy: true}
		job := s.Must(slices.Concat([]string{"taskset", "-c", "0,1", s.Executable}, s.Profiling(p.Ranks, p.Command()...)[1:])...)
		r := s.Report("result")
		s.WantCulprits(r, 5)
		c := r.Culprits[0]
		if c.Function == nil || *c.Function != "extra_work" || c.Moving || c.LateFor.Name != "MPI_Allreduce" || *r.Ranks[5].Place != 1 {
			s.Fatalf("%+v", c)
		}
		s.WantNear("its time in extra_work", *c.FunctionSeconds, 0.6, 0.12)
		wantFindings(s, r, "late-rank", "oversubscribed")
		s.WantText(job.Err.String(), "Rank 5 spends ", " in extra_work, ", "costs the other ranks ", " at planted.c:")
	})
}

func TestSeveralAndMovingCulprits(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	p := mpitest.Plan{Ranks: 6, Steps: 12, Base: 10 * time.Millisecond, Extra: 40 * time.Millisecond, Culprits: []int{2, 5}}
	for _, p.Pattern = range []string{"allreduce", "master"} {
		r := s.Plant(p)
		s.WantCulprits(r, 2, 5)
		for _, c := range r.Culprits { // they share the waiting of the other four
			s.WantNear(p.Pattern+": caused", c.WaitingCausedSeconds, 2*s.ExtraSeconds(c.Rank), 0.3*s.ExtraSeconds(c.Rank))
		}
	}

	r := s.Plant(mpitest.Plan{Pattern: "barrier", Ranks: 4, Steps: 16, Base: 30 * time.Millisecond, Extra: 80 * time.Millisecond, Turns: true, Busy: true})
	s.WantCulprits(r, 0, 1, 2, 3)
	for _, c := range r.Culprits { // its totals are even, and it has more in usual_work
		if !c.Moving || c.Function == nil || *c.Function != "extra_work" {
			t.Errorf("%+v", c)
		}
	}
	s.WantText(r.Conclusion, "Ranks 0-3 are late by turns")
}

// Ranks that pass straight through a rooted call seldom keep it, and short calls stand for many.
func TestRareDelaysAmongManyCalls(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	p := mpitest.Plan{Ranks: 6, Steps: 4500, Every: 1500, Extra: 300 * time.Millisecond, Culprits: []int{3}}
	for _, p.Pattern = range []string{"gather-scatter", "bcast", "wildcard-master", "iallreduce"} {
		r := s.Plant(p)
		s.WantCulprits(r, 3)
		s.WantNear(p.Pattern+": caused", r.Culprits[0].WaitingCausedSeconds, s.WaitingCaused(p), 0.15*s.WaitingCaused(p))
	}
}

func TestTimeline(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	r := s.Profile(2, s.Build("common/imbalance.c"))
	line := r.Ranks[0].Timeline
	if n := len(line.MPISeconds); n < 64 || n > 128 || line.BinSeconds != r.Ranks[1].Timeline.BinSeconds {
		t.Fatalf("%d bins of %v s", n, line.BinSeconds)
	}
	// Rank 0 sleeps for 0.2 s, and then waits until 0.8 s.
	var sum float64
	for i := range line.MPISeconds {
		sum += line.ComputeSeconds[i] + line.MPISeconds[i]
		if at := float64(i) * line.BinSeconds; at < 0.17 {
			s.WantNear(fmt.Sprint("compute at ", at), line.ComputeSeconds[i], line.BinSeconds, 1e-4)
		} else if at > 0.25 && at < 0.75 {
			s.WantNear(fmt.Sprint("waiting at ", at), line.WaitingSeconds[i], line.BinSeconds, 1e-4)
		}
	}
	s.WantNear("the timeline's length", sum, *r.Ranks[0].WallSeconds, 1e-4)
}

// rehost moves the ranks from first on to a host whose clock is ahead and runs fast.
func rehost(job *profile.Job, first int, ahead time.Duration, drift float64) {
	node := *job.Ranks[first].Node
	node.Host.Name = fmt.Sprint("host", first)
	for _, p := range job.Ranks[first:] {
		p.Node = &node
		// As if its ranks had left MPI_Init that much earlier.
		for i := range p.Trace.Events {
			e := &p.Trace.Events[i]
			for _, d := range []*time.Duration{&e.Entry, &e.Duration, &e.Previous, &e.MPI, &e.Compute, &e.Contended, &e.Earlier} {
				*d += time.Duration(drift * float64(*d))
			}
			e.Entry += ahead
		}
	}
}

func TestClocksThatDifferAndDrift(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	for _, p := range []mpitest.Plan{{Pattern: "allreduce", Culprits: []int{1}}, {Pattern: "halo", Culprits: []int{4, 5}}, {Pattern: "pipeline", Culprits: []int{0}}} {
		p.Ranks, p.Steps, p.Base, p.Extra = 6, 50, 5*time.Millisecond, 10*time.Millisecond
		want := s.Plant(p).Waiting.CausedSeconds
		result, err := profile.Load(s.Path("result"))
		if err != nil {
			t.Fatal(err)
		}
		rehost(result.Jobs[0], 2, 3*time.Second, 5e-4)
		rehost(result.Jobs[0], 4, 2*time.Second, -8e-4)
		analysis, err := analyze.Analyze(result, analyze.Options{})
		if err != nil {
			t.Fatal(err)
		}
		r := &analysis.Report
		s.WantCulprits(r, p.Culprits...)
		s.WantNear(p.Pattern+": caused", r.Waiting.CausedSeconds, want, 0.1*want)
		if e := r.Waiting.ClockErrorSeconds; e <= 0 || e > 0.002 {
			t.Errorf("%s: the clocks' error is %v s", p.Pattern, e)
		}
		if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Kind == "slow-host" }); i >= 0 != (len(p.Culprits) == 2) {
			t.Errorf("%s: %+v", p.Pattern, r.Findings)
		}
	}
}

func TestLostTracesCostOnlyTheWaiting(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Profile(2, s.Build("common/imbalance.c"))
	files, _ := filepath.Glob(s.Path("result/trace-*"))
	if len(files) != 1 || os.Truncate(files[0], 40) != nil {
		t.Fatal(files)
	}
	r := s.Report("result")
	s.WantNotes(r, "damaged-file", "missing-traces")
	if s.WantTallies(r); r.Culprits != nil || r.Waiting != nil || r.MPI.Functions[0].WaitingSeconds != nil || r.Ranks[0].Timeline.WaitingSeconds != nil {
		t.Errorf("%+v, %+v", r.Culprits, r.Waiting)
	}
}

func wantFindings(s *mpitest.Sandbox, r *report.Report, kinds ...string) {
	s.Helper()
	got := map[string]bool{}
	for i, f := range r.Findings {
		if got[f.Kind] = true; f.Advice == "" || len(f.Evidence) == 0 || i > 0 && *f.SavingSeconds > *r.Findings[i-1].SavingSeconds {
			s.Errorf("finding %d: %+v", i, f)
		}
	}
	if !slices.Equal(slices.Sorted(maps.Keys(got)), kinds) {
		s.Errorf("the findings are %+v, want the kinds %v", r.Findings, kinds)
	}
}

func TestFindings(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	s.Env = append(s.Env, "OMPI_MCA_hwloc_base_binding_policy=hwthread", "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus=1")
	app := s.Build("common/ailments.c")
	for ailment, kinds := range map[string][]string{
		"healthy": nil, "none": {"short-run"}, "tiny": {"tiny-messages"}, "polling": {"heavy-polling"}, "threads": {"pinned-threads"},
	} {
		s.Must("rm", "-rf", "result")
		wantFindings(s, s.Profile(2, app, ailment), kinds...)
	}

	s = mpitest.New(t, mpitest.OpenMPI())
	s.Build("common/planted.c")
	r := s.Plant(mpitest.Plan{Pattern: "serial", Ranks: 2, Steps: 4, Base: 20 * time.Millisecond, Extra: 80 * time.Millisecond, Culprits: []int{0}, Busy: true})
	wantFindings(s, r, "late-rank", "serial-root")
	s.WantText(s.Must("gprof-mpi", "report", "result").Out.String(), "only the root, rank 0, works in extra_work", "late-root")
}

func TestDemo(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	job := s.Must("gprof-mpi", "demo")
	s.WantText(job.Out.String(), "rank 2 of 4 has four times the work")
	s.WantText(job.Err.String(), "MPI_Allreduce", "Rank 2 spends", " in smooth, ")
	s.WantJob(s.Report(), report.Completed, 4)
}
