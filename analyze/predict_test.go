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

// instant is a machine on which small messages cost nothing, so that the length of a run is a sum of its work.
var instant = random.Machine{EagerLimit: 4096}

func works(function string, milliseconds float64) random.Op {
	return random.Op{Kind: random.Work, Function: function, Time: time.Duration(milliseconds * 1e6)}
}

func sendsTo(peer int) random.Op      { return random.Op{Kind: random.Send, Peer: peer, Bytes: 8} }
func receivesFrom(peer int) random.Op { return random.Op{Kind: random.Recv, Peer: peer, Bytes: 8} }

// only returns some operations if a condition holds.
func only(holds bool, ops ...random.Op) []random.Op {
	if holds {
		return ops
	}
	return nil
}

// either returns the first time for one rank, and the second for all others.
func either(rank, special int, its, usual float64) float64 {
	if rank == special {
		return its
	}
	return usual
}

func profileOf(t *testing.T, p *random.Program, m random.Machine, budget int64) *profile.Profile {
	t.Helper()
	run, err := random.Simulate(p, m)
	if err != nil {
		t.Fatal(err)
	}
	return run.Profile(budget)
}

func balancing(functions ...string) report.Changes { return report.Changes{Balance: functions} }

func speedingUp(function string, factor float64) report.Changes {
	return report.Changes{SpeedUp: []report.SpeedUp{{Function: function, Factor: factor}}}
}

// wantPrediction also wants the truth to be in the range, and the critical path to add up.
func wantPrediction(t *testing.T, p *profile.Profile, changes report.Changes, truth, tolerance float64) *report.Prediction {
	t.Helper()
	got, err := Predict(p, changes, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if math.Abs(got.PredictedSeconds/truth-1) > tolerance || truth < got.LowSeconds || truth > got.HighSeconds {
		t.Errorf("%+v: %.3f s (%.3f to %.3f) of %.3f s, want %.3f s", changes, got.PredictedSeconds, got.LowSeconds, got.HighSeconds, got.WallSeconds, truth)
	}
	if math.Abs(got.ReplayedSeconds/got.WallSeconds-1) > 0.001 || !near(secondsOn(got.CriticalPath, ""), got.PredictedSeconds) {
		t.Errorf("%+v", got)
	}
	return got
}

// secondsOn returns a function's time on a path, or with "" that of all.
func secondsOn(path []report.PathShare, function string) (seconds float64) {
	for _, share := range path {
		if function == "" || share.Function == function {
			seconds += share.Seconds
		}
	}
	return seconds
}

func wantAbout(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4f, want %.4f", what, got, want)
	}
}

// unevenSteps is 100 steps of 90 ms: smooth takes 60 ms on rank 1 and 20 ms on the other three, and then solve 30 ms.
func unevenSteps() *random.Program {
	return random.SPMD(4, 100, func(rank int) []random.Op {
		return []random.Op{works("smooth", either(rank, 1, 60, 20)), {Kind: random.Barrier}, works("solve", 30), {Kind: random.Allreduce, Bytes: 8}}
	})
}

func TestPredictionsOfUnevenSteps(t *testing.T) {
	p := profileOf(t, unevenSteps(), instant, random.Whole)
	wantPrediction(t, p, report.Changes{}, 9, 1e-3)
	wantPrediction(t, p, balancing("smooth"), 3+3, 0.01)
	wantPrediction(t, p, balancing("solve"), 9, 0.01)
	wantPrediction(t, p, speedingUp("smooth", 2), 3+3, 0.01)
	wantPrediction(t, p, speedingUp("solve", 0.5), 6+6, 0.01)
	wantPrediction(t, p, speedingUp("main", 3), 3, 0.01)
	both := report.Changes{Balance: []string{"smooth"}, SpeedUp: []report.SpeedUp{{Function: "main", Factor: 2}, {Function: "smooth", Factor: 3}}}
	got := wantPrediction(t, p, both, 3./6+3./2, 0.01)
	wantAbout(t, "solve on the path", secondsOn(got.CriticalPath, "solve"), 1.5, 0.02)
	if want := "Balancing smooth, making main 2 times as fast and making smooth 3 times as fast would make the run about 78% shorter. Then solve limits it."; got.Conclusion != want {
		t.Error(got.Conclusion)
	}
}

func TestReportOfUnevenSteps(t *testing.T) {
	job := profileOf(t, unevenSteps(), instant, random.Whole).Jobs[0]
	r := analyzed(t, Options{}, job)
	wantAbout(t, "smooth on the path", secondsOn(r.CriticalPath, "smooth"), 6, 0.01)
	wantAbout(t, "the path", secondsOn(r.CriticalPath, ""), *r.Job.WallSeconds, 1e-6)
	wantAbout(t, "the saving", *r.Findings[0].SavingSeconds, 4, 0.01)
	if r.CriticalPath[0].Function != "smooth" || r.CriticalPath[0].Estimated || !strings.Contains(r.Conclusion, "Balancing smooth would make the run about 33% shorter. Then ") {
		t.Errorf("%+v: %s", r.CriticalPath, r.Conclusion)
	}
	some := analyzed(t, Options{Ranks: RankSet{{0, 1}}}, job)
	if some.CriticalPath != nil || some.Efficiency.Transfer != nil || some.Efficiency.Serialisation != nil {
		t.Errorf("of two ranks: %+v, %+v", some.CriticalPath, some.Efficiency)
	}
}

func TestBalancingWhereverTheWorkIs(t *testing.T) {
	for name, c := range map[string]struct {
		ranks int
		step  func(rank int) []random.Op
		want  float64 // milliseconds a step
	}{
		"imbalance that moves": {2, func(rank int) []random.Op {
			return []random.Op{works("smooth", either(rank, 0, 50, 10)), {Kind: random.Barrier}, works("smooth", either(rank, 1, 50, 10)), {Kind: random.Barrier}}
		}, 30 + 30},
		"imbalance that moves, without meetings": {2, func(rank int) []random.Op {
			swap := random.Op{Kind: random.Sendrecv, Peer: 1 - rank, From: 1 - rank, Bytes: 8}
			return []random.Op{works("smooth", either(rank, 0, 50, 10)), swap, works("smooth", either(rank, 1, 50, 10)), swap}
		}, 30 + 30},
		"the root's work before a broadcast": {4, func(rank int) []random.Op {
			return append(only(rank == 0, works("smooth", 80)), random.Op{Kind: random.Bcast, Bytes: 8}, works("solve", 20), random.Op{Kind: random.Barrier})
		}, 20 + 20},
		"a master's work before it sends": {4, func(rank int) []random.Op {
			if rank == 0 {
				return []random.Op{works("smooth", 80), sendsTo(1), sendsTo(2), sendsTo(3), receivesFrom(1), receivesFrom(2), receivesFrom(3)}
			}
			return []random.Op{receivesFrom(0), works("solve", 20), sendsTo(0)}
		}, 20 + 20},
		"the work of workers, of which their master gets none": {3, func(rank int) []random.Op {
			if rank == 0 {
				return []random.Op{sendsTo(1), sendsTo(2), receivesFrom(1), receivesFrom(2)}
			}
			return []random.Op{receivesFrom(0), works("smooth", either(rank, 1, 60, 20)), sendsTo(0)}
		}, 40},
		"work that grows with the rank, from none": {4, func(rank int) []random.Op {
			return append(only(rank > 0, works("smooth", 20*float64(rank))), random.Op{Kind: random.Barrier})
		}, 30},
	} {
		t.Run(name, func(t *testing.T) {
			wantPrediction(t, profileOf(t, random.SPMD(c.ranks, 100, c.step), instant, random.Whole), balancing("smooth"), c.want/10, 0.02)
		})
	}
}

// The gaps are far shorter than the time between samples, and hold two functions.
func TestSamplingNoiseIsNoImbalance(t *testing.T) {
	program := random.SPMD(32, 500, func(int) []random.Op {
		return []random.Op{works("smooth", 1.1), works("solve", 1.3), {Kind: random.Barrier}}
	})
	wantPrediction(t, profileOf(t, program, instant, random.Whole), balancing("smooth"), 500*2.4e-3, 0.01)
}

// Worker 1 comes last. Once it is quick, the master deals with it while it waits for the others.
func TestAMasterTakesResultsAsTheyCome(t *testing.T) {
	program := random.SPMD(4, 100, func(rank int) []random.Op {
		if rank > 0 {
			return slices.Concat([]random.Op{receivesFrom(0)}, only(rank == 1, works("smooth", 100)), only(rank > 1, works("solve", 40)), []random.Op{sendsTo(0)})
		}
		return append([]random.Op{sendsTo(1), sendsTo(2), sendsTo(3)}, slices.Repeat([]random.Op{receivesFrom(random.AnySource), works("react", 20)}, 3)...)
	})
	p := profileOf(t, program, instant, random.Whole)
	wantPrediction(t, p, speedingUp("smooth", 10), 100*(40+2*20)*1e-3, 0.01)
	wantAbout(t, "the wall time", *analyzed(t, Options{}, p.Jobs[0]).Job.WallSeconds, 12, 0.01)
}

// Of 41 ranks, the slow worker's delay of 50 ms in each of 200 rounds is what a fix saves.
func TestASavingIsNotDividedAmongTheRanks(t *testing.T) {
	const workers = 40
	program := random.SPMD(workers+1, 200, func(rank int) (ops []random.Op) {
		if rank > 0 {
			return []random.Op{works("solve", either(rank, 17, 60, 10)), sendsTo(0), receivesFrom(0)}
		}
		ops = slices.Repeat([]random.Op{receivesFrom(random.AnySource)}, workers)
		for worker := range workers {
			ops = append(ops, sendsTo(worker+1))
		}
		return ops
	})
	r := analyzed(t, Options{}, profileOf(t, program, random.Workstation, random.Whole).Jobs[0])
	wantAbout(t, "the saving", *r.Findings[0].SavingSeconds, 10, 0.1)
}

// Worker 1 takes 30 ms a task and the other two 10 ms, so 700 tasks take 3 s. Without its extra work, they take 700 x 10 ms / 3.
func TestAFarmDealsItsTasksAgain(t *testing.T) {
	const tasks, asking, task, stop = 700, 0, 1, 2
	program := random.SPMD(4, 1, func(rank int) []random.Op {
		if rank == 0 {
			answer := func(tag int) []random.Op {
				return []random.Op{receivesFrom(random.AnySource), {Kind: random.Send, Peer: random.LastSender, Tag: tag}}
			}
			return append(slices.Repeat(answer(task), tasks), slices.Repeat(answer(stop), 3)...)
		}
		return []random.Op{
			{Kind: random.Send, Tag: asking}, {Kind: random.Recv, Tag: random.AnyTag}, {Kind: random.Jump, Tag: stop, By: 4},
			works("solve", 10), works("smooth", either(rank, 1, 20, 0)), {Kind: random.Jump, Tag: random.AnyTag, By: -5},
		}
	})
	got := wantPrediction(t, profileOf(t, program, instant, random.Whole), speedingUp("smooth", 1000), tasks*0.01/3, 0.03)
	if !slices.ContainsFunc(got.Notes, func(n report.Note) bool { return n.Kind == "message-order" }) {
		t.Errorf("%+v", got.Notes)
	}
}

// Two ranks work by turns for 10 ms, and each message takes 5 ms.
func TestSerialisationAndTransfer(t *testing.T) {
	program := random.SPMD(2, 100, func(rank int) []random.Op {
		if rank == 0 {
			return []random.Op{works("solve", 10), sendsTo(1), receivesFrom(1)}
		}
		return []random.Op{receivesFrom(0), works("solve", 10), sendsTo(0)}
	})
	p := profileOf(t, program, random.Machine{Latency: 5 * time.Millisecond, EagerLimit: 4096}, random.Whole)
	wantPrediction(t, p, report.Changes{IdealNetwork: true}, 2, 1e-3)
	r := analyzed(t, Options{}, p.Jobs[0])
	wantAbout(t, "serialisation", *r.Efficiency.Serialisation, 1./2, 1e-3)
	wantAbout(t, "transfer", *r.Efficiency.Transfer, 2./3, 1e-3)
	wantAbout(t, "their product", *r.Efficiency.Serialisation**r.Efficiency.Transfer, r.Efficiency.Communication, 1e-9)
	wantAbout(t, "MPI_Recv on the path", secondsOn(r.CriticalPath, "MPI_Recv"), 1, 1e-3)
}

// The slow rank's messages have long arrived. When both work for 20 ms, each step also takes a message's 5 ms.
func TestALatencyThatWasHiddenComesToLight(t *testing.T) {
	program := random.SPMD(2, 100, func(rank int) []random.Op {
		return []random.Op{works("smooth", either(rank, 1, 35, 5)), sendsTo(1 - rank), receivesFrom(1 - rank)}
	})
	p := profileOf(t, program, random.Machine{Latency: 5 * time.Millisecond, EagerLimit: 4096}, random.Whole)
	wantPrediction(t, p, balancing("smooth"), 2.5, 0.01)
}

// The steps are no multiple of the time between samples, or each sample would fall in the same function.
func TestPredictionsFromWindows(t *testing.T) {
	const ranks, steps = 16, 3000
	ring := func(rank int) []random.Op {
		return []random.Op{works("smooth", 2.13), works("solve", 1.24), {Kind: random.Sendrecv, Peer: (rank + 1) % ranks, From: (rank + ranks - 1) % ranks}}
	}
	pipeline := func(rank int) []random.Op {
		return slices.Concat(only(rank > 0, receivesFrom(rank-1)), []random.Op{works("smooth", 2.13), works("solve", 1.24)}, only(rank < ranks-1, sendsTo(rank+1)))
	}
	meeting := func(int) []random.Op {
		return []random.Op{works("smooth", 2.13), works("solve", 1.24), {Kind: random.Barrier}}
	}
	steady := random.Delay{Rank: 7, Function: "smooth", Extra: 2 * time.Millisecond, Every: 1}
	rare := random.Delay{Rank: 7, Function: "smooth", Extra: 2 * time.Second, First: 400, Every: 1000}
	for name, c := range map[string]struct {
		step  func(int) []random.Op
		delay random.Delay
	}{"ring": {ring, steady}, "pipeline": {pipeline, steady}, "meetings": {meeting, steady}, "rare delays": {meeting, rare}, "rare delays in a ring": {ring, rare}} {
		t.Run(name, func(t *testing.T) {
			program := random.SPMD(ranks, steps, c.step)
			program.Delay, program.Noise = &c.delay, 0.02
			truth := func(fix random.Fix) float64 {
				fixed, err := random.Time(program.With(fix), random.Workstation)
				if err != nil {
					t.Fatal(err)
				}
				return fixed.Wall.Seconds()
			}
			p := profileOf(t, program, random.Workstation, 1)
			if got := wantPrediction(t, p, balancing("smooth"), truth(random.Fix{Balance: "smooth"}), 0.05); got.TracedShare > 0.5 {
				t.Errorf("%v of the run was traced", got.TracedShare)
			}
			wantPrediction(t, p, speedingUp("solve", 2), truth(random.Fix{SpeedUp: "solve", Factor: 2}), 0.05)
			r := analyzed(t, Options{}, p.Jobs[0])
			wantAbout(t, "the saving", *r.Findings[0].SavingSeconds, truth(random.Fix{})-truth(random.Fix{RemoveDelay: true}), 0.5)
			wantAbout(t, "smooth on the path", secondsOn(r.CriticalPath, "smooth"), 3000*2.13e-3+6, 0.75)
			if !r.CriticalPath[0].Estimated || !r.Efficiency.Estimated {
				t.Errorf("%+v, %+v", r.CriticalPath, r.Efficiency)
			}
		})
	}
}

func TestPredictionsThatAreRefused(t *testing.T) {
	const template = "Grid<std::vector<double, std::allocator<double>>, 3>::operator="
	program := random.SPMD(2, 20, func(int) []random.Op {
		return []random.Op{works("smooth", 20), works(template, 20), {Kind: random.Barrier}}
	})
	p := profileOf(t, program, instant, random.Whole)
	for _, shown := range []string{"Grid<>::operator=", "operator="} { // as a wide and a narrow table show it
		if got := wantPrediction(t, p, speedingUp(shown, 2), 0.6, 0.02); got.Changes.SpeedUp[0].Function != template {
			t.Errorf("%s: %+v", shown, got.Changes)
		}
	}
	refused := func(changes report.Changes, want string) {
		t.Helper()
		if _, err := Predict(p, changes, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", changes, err, want)
		}
	}
	refused(balancing("smoth"), "did you mean smooth?")
	refused(balancing("operator"), "did you mean "+template)
	refused(balancing(""), "lists the hotspots")
	refused(balancing("MPI_Barrier"), "--ideal-network")
	refused(report.Changes{SpeedUp: slices.Repeat(speedingUp("smooth", 2).SpeedUp, 2)}, "two factors")
	for _, factor := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		refused(speedingUp("smooth", factor), "give a positive number")
	}
	for _, rank := range p.Jobs[0].Ranks {
		rank.Samples = nil
	}
	refused(balancing("smooth"), "no samples")
	p.Jobs[0].Ranks[0].Trace = nil
	refused(report.Changes{IdealNetwork: true}, "some ranks have no trace")
	p.Jobs[0].Ranks[1].Trace = nil
	refused(report.Changes{IdealNetwork: true}, "no trace to replay")
	p = &profile.Profile{Jobs: []*profile.Job{hungJob(func(*steps) {})}}
	refused(report.Changes{IdealNetwork: true}, "the job did not finish")
}

// Each of two ranks has its core for half of its 2 s.
func TestAPredictionForSharedCores(t *testing.T) {
	s := stepsOf(2, 20, func(int, int) float64 { return 0.1 })
	for rank, p := range s.Ranks {
		s.runs(rank, "smooth", 0, 2*time.Second)
		p.Computing, p.Samples[0].CPU = time.Second, time.Second
		p.Threads[0].Usage = &profile.ThreadUsage{Queued: new(time.Second)}
		for i := range s.events[rank] {
			s.events[rank][i].OffCPU = 50 * time.Millisecond
		}
		for i := range s.samples[rank] {
			s.samples[rank][i].CPU /= 2
		}
	}
	p := &profile.Profile{Jobs: []*profile.Job{s.traced()}}
	got := wantPrediction(t, p, speedingUp("smooth", 4), 0.5, 0.01)
	wantAbout(t, "smooth on the path", secondsOn(got.CriticalPath, "smooth"), 0.25, 0.01)
	wantAbout(t, "the least time, which is a rank's on the CPU", got.LowSeconds, 0.25, 0.02)
	got = wantPrediction(t, p, speedingUp("smooth", 100), 0.02, 0.01)
	if got.LowSeconds <= 0 {
		t.Errorf("the range starts at %v s", got.LowSeconds)
	}
}

func TestAThreadThatListensDoesNotSetTheLength(t *testing.T) {
	wantPrediction(t, &profile.Profile{Jobs: []*profile.Job{jobWithListeners()}}, balancing("slow"), (0.3+1.5)/2, 0.01)
}

// For 1 s the first threads work in smooth. Then each starts another, which works in solve for 1 s, and sleeps until that ends.
func TestThreadsStartAndAreJoined(t *testing.T) {
	s := stepsOf(2, 20, func(int, int) float64 { return 0.1 })
	for rank, p := range s.Ranks {
		s.runs(rank, "smooth", 0, time.Second)
		s.runs(rank, "solve", time.Second, 2*time.Second)
		p.Threads = []profile.Thread{{Main: true, MPICalls: 10}, {MPICalls: 11}}
		p.Samples[1].Thread = 1
		for i := 100; i < 200; i++ {
			s.samples[rank][i].Thread = 1
		}
		for i := 10; i < 20; i++ {
			s.events[rank][i].Thread = 1
		}
		first := profile.Event{Kind: profile.Other, Thread: 1, Comm: profile.None, Peer: profile.PeerNone, Entry: duration(1.001)}
		p.Wall = duration(2.001)
		end := profile.Event{Kind: profile.Finalize, Flags: profile.Begins | profile.Ends | profile.Slept, Peer: profile.PeerNone, Entry: p.Wall, OffCPU: time.Second}
		s.events[rank] = append(slices.Insert(s.events[rank], 10, first), end)
	}
	p := &profile.Profile{Jobs: []*profile.Job{s.traced()}}
	wantPrediction(t, p, speedingUp("smooth", 4), 1.25, 0.01)
	wantPrediction(t, p, speedingUp("solve", 2), 1.5, 0.01)
	wantAbout(t, "solve on the path", secondsOn(analyzed(t, Options{}, p.Jobs[0]).CriticalPath, "solve"), 1, 0.01)
}
