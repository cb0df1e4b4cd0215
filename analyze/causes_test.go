package analyze

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/random"
)

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*math.Abs(want) }

func functionOf(c report.Culprit) string {
	if c.Function == nil {
		return ""
	}
	return *c.Function
}

// In each of 10 steps both ranks compute for 0.1 s in solve. Rank 1 then takes 0.2 s more, which is made up as the case says.
func TestThePartsOfADelay(t *testing.T) {
	for name, c := range map[string]struct {
		computing, off float64
		flags          profile.EventFlags
		cause          report.Cause
		function       string
		extra          report.ExtraTime
		words          []string
	}{
		"work":    {0.2, 0, 0, report.Computing, "slow", report.ExtraTime{ComputingSeconds: 2}, []string{"2.00 s in slow"}},
		"sleep":   {0, 0.2, profile.Slept, report.OffCPU, "", report.ExtraTime{OffCPUSeconds: 2}, []string{"asleep or blocked"}},
		"no core": {0, 0.2, 0, report.NoCore, "", report.ExtraTime{NoCoreSeconds: 2}, []string{"share its core"}},
		"work and no core": {0.08, 0.12, 0, report.NoCore, "slow", report.ExtraTime{ComputingSeconds: 0.8, NoCoreSeconds: 1.2},
			[]string{"800 ms in slow", "wait for its core for 1.20 s"}},
		"work and sleep": {0.12, 0.08, profile.Slept, report.Computing, "slow", report.ExtraTime{ComputingSeconds: 1.2, OffCPUSeconds: 0.8},
			[]string{"1.20 s in slow", "asleep or blocked for 800 ms"}},
	} {
		s := stepsOf(2, 10, func(rank, _ int) float64 { return []float64{0.1, 0.3}[rank] })
		for step := range 10 {
			start := time.Duration(step) * duration(0.3)
			s.runs(0, "solve", start, start+duration(0.1))
			s.runs(1, "solve", start, start+duration(0.1))
			s.runs(1, "slow", start+duration(0.1), start+duration(0.1+c.computing))
			s.events[1][step].OffCPU = duration(c.off)
			s.events[1][step].Flags |= c.flags
		}
		r := analyzed(t, Options{}, s.traced())
		if len(r.Culprits) != 1 {
			t.Fatalf("%s: %+v", name, r.Culprits)
		}
		got := r.Culprits[0]
		e, want := got.Extra, c.extra
		distance := math.Abs(e.ComputingSeconds-want.ComputingSeconds) + math.Abs(e.OffCPUSeconds-want.OffCPUSeconds) + math.Abs(e.NoCoreSeconds-want.NoCoreSeconds)
		if got.Cause != c.cause || functionOf(got) != c.function || distance+e.UnknownSeconds > 0.01 || !near(got.WaitingCausedSeconds, 2) {
			t.Errorf("%s: %+v in %q", name, got, functionOf(got))
		}
		for _, words := range c.words {
			if !strings.Contains(r.Findings[0].Message, words) {
				t.Errorf("%s: %q lacks %q", name, r.Findings[0].Message, words)
			}
		}
	}
}

// The delay is worth 6 samples.
func TestTooFewSamplesNameNoFunction(t *testing.T) {
	s := stepsOf(2, 1, func(rank, _ int) float64 { return []float64{0.3, 0.36}[rank] })
	s.runs(0, "solve", 0, duration(0.3))
	s.runs(1, "solve", 0, duration(0.3))
	s.runs(1, "slow", duration(0.3), duration(0.36))
	if c := analyzed(t, Options{}, s.traced()).Culprits; len(c) != 1 || c[0].Cause != report.UnknownCause || c[0].Function != nil {
		t.Errorf("%+v", c)
	}
}

// All ranks do 0.1 s of work in a step, and wait for a core for up to three times as long, by turns.
func TestCoresThatAllLackAreNobodysFault(t *testing.T) {
	queued := func(rank, step int) float64 { return 0.1 * float64((rank+step)%4) }
	s := stepsOf(4, 20, func(rank, step int) float64 { return 0.1 + queued(rank, step) })
	for rank, events := range s.events {
		for step := range events {
			events[step].OffCPU = duration(queued(rank, step))
		}
	}
	if r := analyzed(t, Options{}, s.traced()); len(r.Culprits) > 0 || !near(r.Waiting.Seconds, 20*0.6) {
		t.Errorf("%+v, %+v", r.Culprits, r.Waiting)
	}
}

// jobWithListeners has ranks that compute for 0.3 s and 1.5 s, while a second thread of each sits in MPI_Recv.
func jobWithListeners() *profile.Job {
	s := stepsOf(2, 10, func(rank, _ int) float64 { return []float64{0.03, 0.15}[rank] })
	node := s.Ranks[0].Node
	node.Functions = append(node.Functions, profile.Function{Name: "MPI_Recv"})
	for rank, p := range s.Ranks {
		for step := range 10 {
			s.runs(rank, "slow", time.Duration(step)*duration(0.15), s.events[rank][step].Entry)
		}
		p.Threads[0].MPICalls = 11
		p.Threads = append(p.Threads, profile.Thread{MPICalls: 1, MPITime: p.Wall})
		p.Calls = append(p.Calls, profile.Call{Function: 2, Thread: 1, Peer: p.Rank, SizeClass: profile.None, Calls: 1, Timed: 1, Time: p.Wall})
		s.events[rank] = append(s.events[rank],
			profile.Event{Kind: profile.Send, Flags: profile.Begins | profile.Ends, Function: 1, Peer: p.Rank, Entry: p.Wall},
			profile.Event{Kind: profile.Receive, Flags: profile.Begins | profile.Ends, Function: 2, Thread: 1, Peer: p.Rank, Duration: p.Wall})
		p.MPI, p.Computing = p.Wall, 0
		p.Timeline = &profile.Timeline{Width: duration(0.15), MPI: slices.Repeat([]time.Duration{duration(0.15)}, 10)}
	}
	return s.traced()
}

func TestAThreadThatListensHidesNothing(t *testing.T) {
	r := analyzed(t, Options{}, jobWithListeners())
	if c := r.Culprits; len(c) != 1 || c[0].Rank != 1 || functionOf(c[0]) != "slow" || !near(c[0].WaitingCausedSeconds, 1.2) {
		t.Errorf("%+v", c)
	}
	for i, compute := range []float64{0.3, 1.5} {
		rank := r.Ranks[i]
		if !near(*rank.ComputeSeconds, compute) || !near(rank.Waiting.Seconds, 1.5-compute) || !near(*rank.OffCPUSeconds, 0) ||
			!near(rank.Timeline.ComputeSeconds[4], compute/10) || rank.Threads[0].Listens || !rank.Threads[1].Listens {
			t.Errorf("rank %d computes for %v s: %+v, %+v", i, *rank.ComputeSeconds, rank.Waiting, rank.Timeline)
		}
	}
	if f := r.MPI.Functions[0]; f.Name != "MPI_Recv" || !near(f.Seconds, 3) {
		t.Errorf("the calls keep their times: %+v", f)
	}
	if !near(r.Efficiency.Parallel, 0.6) || !hasNote(r, "listening-threads") || !strings.Contains(r.Conclusion, "40% of the time, 100% of that in MPI_Barrier") {
		t.Errorf("%+v, %+v, %s", r.Efficiency, r.Notes, r.Conclusion)
	}
}

// After 1 s, ranks 0 and 1 enter a barrier that never ends. The job is killed at 5 s.
func hungJob(last func(s *steps)) *profile.Job {
	s := stepsOf(3, 1, func(rank, _ int) float64 { return []float64{1, 1, 5}[rank] })
	for rank, p := range s.Ranks {
		p.Phase = profile.Running
		s.runs(rank, "crunch", 0, s.events[rank][0].Entry)
		s.events[rank][0].Flags |= profile.Unfinished
	}
	last(s)
	return s.traced()
}

func TestAHungJobHasItsCulprit(t *testing.T) {
	r := analyzed(t, Options{}, hungJob(func(s *steps) { s.events[2] = nil }))
	if c := r.Culprits; len(c) != 1 || c[0].Rank != 2 || !c[0].StillAwaited || functionOf(c[0]) != "crunch" ||
		!near(c[0].WaitingCausedSeconds, 8) || c[0].LateFor.Name != "MPI_Barrier" {
		t.Errorf("%+v", c)
	}
	if !near(r.Waiting.Seconds, 8) || !near(r.Waiting.TransferSeconds, 0) || len(r.Findings) != 1 || r.Findings[0].SavingSeconds != nil {
		t.Errorf("%+v, %+v", r.Waiting, r.Findings)
	}
}

func TestADeadlockHasNoCulprit(t *testing.T) {
	r := analyzed(t, Options{}, hungJob(func(s *steps) {
		e, p := &s.events[2][0], s.Ranks[2]
		e.Kind, e.Function, e.Peer, e.Entry, e.Duration = profile.Receive, 1, 0, time.Second, 4*time.Second
		p.MPI, p.Calls[0].Time, s.samples[2] = e.Duration, e.Duration, s.samples[0]
	}))
	if len(r.Culprits) > 0 || !near(r.Waiting.Seconds, 12) {
		t.Errorf("%+v, %+v", r.Culprits, r.Waiting)
	}
}

// The kernel saw the rank both sleep and lose its core in the 1 s for which it is late.
func TestTheKernelsQueueDecidesAMixedGap(t *testing.T) {
	for queued, want := range map[float64]report.Cause{0.95: report.NoCore, 0.01: report.OffCPU} {
		s := stepsOf(2, 1, func(rank, _ int) float64 { return []float64{1, 2}[rank] })
		s.events[1][0].OffCPU = time.Second
		s.events[1][0].Flags |= profile.Slept | profile.Preempted
		s.Ranks[1].Threads[0].Usage = &profile.ThreadUsage{Queued: new(duration(queued))}
		if c := analyzed(t, Options{}, s.traced()).Culprits; len(c) != 1 || c[0].Cause != want {
			t.Errorf("%v s queued: %+v", queued, c)
		}
	}
}

// Rank 1 computes for 3 s more, but the only window is of the 10 steps before it begins to.
func TestADelayThatTheWindowsMissShowsInTheTotals(t *testing.T) {
	s := stepsOf(3, 40, func(rank, step int) float64 {
		if rank == 1 && step >= 10 {
			return 0.2
		}
		return 0.1
	})
	for rank := range s.Ranks {
		s.runs(rank, "solve", 0, 4*time.Second)
		s.events[rank] = s.events[rank][:9]
	}
	s.runs(1, "remesh", 4*time.Second, 7*time.Second)
	job := s.traced()
	for _, p := range job.Ranks {
		p.Trace.Whole, p.Trace.Threshold = []profile.Span{{To: duration(0.95)}}, time.Second
	}
	if c := analyzed(t, Options{}, job).Culprits; len(c) != 1 || c[0].Rank != 1 || !c[0].Estimated || functionOf(c[0]) != "remesh" || !near(c[0].WaitingCausedSeconds, 6) {
		t.Errorf("%+v", c)
	}
}

// In each step rank 0 computes for 10 ms and rank 1 for 40 ms. Both get a fifth of a core, and lose theirs only in one step of five.
func TestASharedCoreDoesNotHideExtraWork(t *testing.T) {
	running := []float64{0.01, 0.04}
	queued := func(rank, step int) float64 {
		if step%5 != 3*rank {
			return 0
		}
		return 20 * running[rank]
	}
	s := stepsOf(2, 50, func(rank, step int) float64 { return running[rank] + queued(rank, step) })
	for rank, events := range s.events {
		for step := range events {
			e := &events[step]
			e.OffCPU = duration(queued(rank, step))
			s.runs(rank, "solve", e.Entry-duration(running[rank]), e.Entry)
		}
	}
	// Of the 1.5 s that it computes more, a fifth is in steps in which it waits for rank 0.
	c := analyzed(t, Options{}, s.traced()).Culprits
	if len(c) != 1 || c[0].Cause != report.Computing || functionOf(c[0]) != "solve" ||
		c[0].Extra.ComputingSeconds < 1.19 || c[0].Extra.Seconds() > 1.51 {
		t.Errorf("%+v", c)
	}
}

// Rank 0 is late in the first 10 steps, which are paused, and rank 1 in the other 10.
func TestAPauseMakesNoCulpritMove(t *testing.T) {
	s := stepsOf(2, 20, func(rank, step int) float64 { return []float64{0.1, 0.02}[(rank+step/10)%2] })
	for rank, p := range s.Ranks {
		waited := []time.Duration{duration(0.8), 0}
		p.Regions = []profile.Region{{Wall: time.Second, MPI: waited[rank]}, {Paused: true, Wall: time.Second, MPI: waited[1-rank]}}
		for step := range 10 {
			s.events[rank][step].Region = 1
		}
	}
	job := s.traced()
	for region, late := range map[string]int{"": 1, "paused": 0} {
		if c := analyzed(t, Options{Region: region}, job).Culprits; len(c) != 1 || c[0].Rank != late || c[0].Moving {
			t.Errorf("%q: %+v", region, c)
		}
	}
	p, err := Predict(&profile.Profile{Jobs: []*profile.Job{job}}, report.Changes{}, Options{})
	if err != nil || !slices.ContainsFunc(p.Notes, func(n report.Note) bool { return n.Kind == "paused" && strings.Contains(n.Message, "1.00 s") }) {
		t.Errorf("%+v, %v", p, err)
	}
}

// Rank 2 computes for 1 s and then sleeps, while three ranks share one CPU.
func TestAHungJobWhoseCulpritSleeps(t *testing.T) {
	r := analyzed(t, Options{}, hungJob(func(s *steps) {
		s.events[2], s.samples[2], s.Ranks[2].Computing = nil, s.samples[0], time.Second
		s.Ranks[2].Threads[0].Sighting = &profile.Sighting{Asleep: true}
		for rank, p := range s.Ranks[:2] {
			s.events[rank][0].OffCPU = duration(0.9)
			p.Threads[0].Usage = &profile.ThreadUsage{Queued: new(time.Second), AllowedCPUs: "0"}
		}
	}))
	if top := r.CriticalPath[0]; top.Function != "[asleep]" || !within(top.Seconds, 4, 0.01) {
		t.Errorf("%+v", r.CriticalPath)
	}
	if f := r.Findings; len(f) != 2 || !strings.Contains(f[0].Message, "had not come to MPI_Barrier") || f[1].SavingSeconds != nil {
		t.Errorf("%+v", f)
	}
}

// Rank 2 never comes, and has a core for only 1 s of the 5.
func TestAHungJobWhoseCulpritLacksACore(t *testing.T) {
	r := analyzed(t, Options{}, hungJob(func(s *steps) {
		s.events[2], s.samples[2], s.Ranks[2].Computing = nil, s.samples[0], time.Second
		s.Ranks[2].Threads[0].Usage = &profile.ThreadUsage{Queued: new(4 * time.Second)}
	}))
	if top := r.CriticalPath[0]; top.Function != "[no core]" || !within(top.Seconds, 4, 0.01) || r.Culprits[0].Cause != report.NoCore {
		t.Errorf("%+v, %+v", r.CriticalPath, r.Culprits)
	}
}

// Ranks 0 and 1 begin a barrier, and poll for its end with naps in between.
func TestAHungLoopOfPollsNamesItsCollective(t *testing.T) {
	r := analyzed(t, Options{}, hungJob(func(s *steps) {
		node := s.Ranks[0].Node
		node.Functions = append(node.Functions, profile.Function{Name: "MPI_Ibarrier"}, profile.Function{Name: "MPI_Test"})
		s.events[2] = nil
		for rank, p := range s.Ranks[:2] {
			begin := s.events[rank][0]
			begin.Function, begin.Flags, begin.Tag, begin.Request, begin.Duration = 2, profile.Begins, profile.NonBlocking, 1, 0
			s.events[rank] = []profile.Event{begin, {
				Kind: profile.Polls, Flags: profile.Unfinished | profile.Slept, Function: 3, Comm: profile.None, Peer: profile.PeerNone, SizeClass: profile.None,
				Count: 4000, Entry: time.Second, Duration: 4 * time.Second, Between: duration(3.9), OffCPU: duration(3.9),
			}}
			p.MPI, p.Calls[0].Time, p.Threads[0].MPITime = duration(0.1), duration(0.1), duration(0.1)
		}
	}))
	if !strings.Contains(r.Conclusion, "rank 2, which had not come to MPI_Ibarrier") || !hasNote(r, "waiting-between-polls") {
		t.Errorf("%s, %+v", r.Conclusion, r.Notes)
	}
}

// Ranks 0 and 1 are both 50 ms late in each of 20 steps.
func TestCulpritsThatHideEachOtherShareAFinding(t *testing.T) {
	r := analyzed(t, Options{}, steppedJob(4, 20, func(rank, _ int) float64 { return []float64{0.07, 0.02}[rank/2] }))
	if f := r.Findings; len(f) != 1 || !slices.Equal(f[0].Ranks, []int{0, 1}) || !within(*f[0].SavingSeconds, 1, 0.01) {
		t.Errorf("%+v", f)
	}
}

// Rank 1 is on the CPU for 0.2 s more in each step, and sleeps once for 3 ms. Most of its samples are missing.
func TestMissingSamplesAreNoSleepWhereThatWasMeasured(t *testing.T) {
	s := stepsOf(2, 10, func(rank, _ int) float64 { return []float64{0.1, 0.3}[rank] })
	for _, e := range s.events[1] {
		s.runs(1, "solve", e.Entry-duration(0.05), e.Entry)
	}
	s.events[1][0].OffCPU = 3 * time.Millisecond
	s.events[1][0].Flags |= profile.Slept
	if c := analyzed(t, Options{}, s.traced()).Culprits; len(c) != 1 || c[0].Cause == report.OffCPU || c[0].Extra.OffCPUSeconds > 0.004 {
		t.Errorf("%+v", c)
	}
}

// Rank 1 sleeps for 1 s more in all. If the kernel has counted as much CPU time that no sample shows, it was awaiting short-lived threads.
func TestSleepBesideUnsampledWorkIsNoCause(t *testing.T) {
	for unsampled, want := range map[time.Duration]report.Cause{0: report.OffCPU, time.Second: report.UnknownCause} {
		job := simulated(t, random.SPMD(2, 100, func(rank int) ops {
			return ops{solve(step), {Kind: random.Sleep, Function: "join", Time: time.Duration(rank) * step}, barrierOp}
		}), random.Workstation, random.Whole)
		for i, p := range job.Ranks {
			p.Usage = &profile.Usage{User: p.Digest().Sampled + time.Duration(i)*unsampled}
		}
		if c := analyzed(t, Options{}, job).Culprits; len(c) != 1 || c[0].Cause != want {
			t.Errorf("with %v unsampled: %+v", unsampled, c)
		}
	}
}

// Both jobs spend half their time in 20,000 reductions of 8 bytes. In one, all of that is in 100 calls that have lost their cores.
func TestStalledCallsAreNoCostOfTinyMessages(t *testing.T) {
	for _, stalledEvery := range []int{1, 200} {
		slow := random.Workstation
		slow.Latency = 50 * time.Microsecond
		job := simulated(t, random.SPMD(2, 20000, func(int) ops { return ops{solve(slow.Latency), {Kind: random.Allreduce, Bytes: 8}} }), slow, random.Whole)
		for _, p := range job.Ranks {
			gatherTransfer(p, stalledEvery)
		}
		found := slices.ContainsFunc(analyzed(t, Options{}, job).Findings, func(f report.Finding) bool { return f.Kind == "tiny-messages" })
		if found != (stalledEvery == 1) {
			t.Errorf("with the time in every %dth call, the finding is there: %v", stalledEvery, found)
		}
	}
}

// gatherTransfer moves the time of a rank's calls into the last of each group of so many.
func gatherTransfer(p *profile.Process, group int) {
	var reader profile.Reader
	var all []profile.Event
	var owed time.Duration
	for i := range p.Trace.Chunks {
		events, _, _ := reader.Chunk(p, i)
		for _, e := range events {
			e.Entry, e.Duration, owed = e.Entry-owed, 0, owed+e.Duration
			if (len(all)+1)%group == 0 {
				e.Duration, owed = owed, 0
			}
			all = append(all, e)
		}
	}
	p.Trace.Chunks = nil
	p.Trace.Append(all, nil)
}
