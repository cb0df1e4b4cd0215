package work

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const ms = time.Millisecond

var functions = []string{"main", "solve", "pack", "smooth"}

// step is the time of one gap in solve, pack and smooth, which main calls.
type step [3]time.Duration

// sampled returns the graph of ranks that call MPI after each step, with a sample every 10 ms on average.
func sampled(ranks, steps int, plan func(rank, n int) step) *graph.Graph {
	node := &profile.Node{}
	for i, name := range functions {
		node.Locations = append(node.Locations, profile.Location{Module: profile.None, Address: uint64(i), Frames: []profile.Frame{{Function: name}}})
		node.Stacks = append(node.Stacks, profile.Stack{Caller: min(i-1, 0), Location: i})
	}
	g, random := &graph.Graph{Complete: true}, rand.New(rand.NewPCG(1, 2))
	pause := func() time.Duration { return 5*ms + time.Duration(random.Int64N(int64(10*ms))) }
	for rank := range ranks {
		line := graph.Line{Process: &profile.Process{Node: node, Rank: profile.Rank(rank)}, First: graph.CallID(len(g.Calls))}
		now, next := time.Duration(0), pause()
		g.Calls = append(g.Calls, graph.Call{Line: int32(rank)})
		for n := range steps {
			for i, length := range plan(rank, n) {
				for now += length; next < now; next += pause() {
					line.Samples = append(line.Samples, profile.Moment{At: next, Stack: i + 1, CPU: 10 * ms})
				}
			}
			g.Calls = append(g.Calls, graph.Call{Line: int32(rank), Entry: now, Ready: now, Exit: now})
		}
		line.End = graph.CallID(len(g.Calls))
		g.Lines = append(g.Lines, line)
	}
	return g
}

// through says for each path whether it is in a function, or in anything that this calls.
func through(w *Work, function string) []bool {
	inside := make([]bool, len(w.Paths))
	for i, p := range w.Paths {
		inside[i] = p.Function != "" && (p.Function == function || inside[p.Caller])
	}
	return inside
}

func secondsIn(w *Work, line int, function string) (seconds float64) {
	timeIn := w.TimeIn(through(w, function))
	for id := w.g.Lines[line].First; id < w.g.Lines[line].End; id++ {
		seconds += timeIn(id).Seconds()
	}
	return seconds
}

func wantSeconds(t *testing.T, w *Work, line int, function string, want, within float64) {
	t.Helper()
	if got := secondsIn(w, line, function); math.Abs(got-want) > within {
		t.Errorf("rank %d has %.4f s in %s, want %.4f within %.4f", line, got, function, want, within)
	}
}

// Samples alone would be off by about 5% of the run here.
func TestExtraTimeIsMeasuredAndOnlyNamedBySamples(t *testing.T) {
	w := Of(sampled(2, 400, func(rank, _ int) step { return step{2 * ms, 0, time.Duration(rank) * ms} }))
	wantSeconds(t, w, 1, "smooth", 0.4, 0.001)
	wantSeconds(t, w, 0, "smooth", 0, 0)
	wantSeconds(t, w, 1, "main", 1.2, 0.001)
}

func TestDelayInSomeStepsStaysInThose(t *testing.T) {
	w := Of(sampled(4, 600, func(rank, n int) step {
		if n%4 == rank {
			return step{2 * ms, 0, 3 * ms}
		}
		return step{2 * ms}
	}))
	timeIn := w.TimeIn(through(w, "smooth"))
	if late, usual := timeIn(5), timeIn(6); (late-3*ms).Abs() > ms/100 || usual != 0 {
		t.Errorf("smooth has %v of a late step and %v of another, want 3ms and 0", late, usual)
	}
}

func TestSamplingNoiseIsNoImbalance(t *testing.T) {
	w := Of(sampled(200, 100, func(_, _ int) step { return step{3 * ms, ms} }))
	for rank := range 200 {
		wantSeconds(t, w, rank, "pack", 0.1, 0.005)
	}
}

func TestRanksThatRunOtherCodeForAsLongAreToldApart(t *testing.T) {
	w := Of(sampled(4, 500, func(rank, _ int) step {
		if rank < 2 {
			return step{2 * ms}
		}
		return step{0, 2 * ms}
	}))
	wantSeconds(t, w, 0, "solve", 1, 0.001)
	wantSeconds(t, w, 3, "solve", 0, 0)
}

func TestWholeRunNamesWhatShortWindowsMiss(t *testing.T) {
	g := sampled(64, 2, func(rank, _ int) step { return step{4 * ms, 0, time.Duration(rank/63) * 2 * ms} })
	g.Complete, g.Windows = false, []profile.Span{{To: 12 * ms}}
	for i := range g.Lines {
		p := g.Lines[i].Process
		p.Wall, p.Samples = 4*time.Second, profile.Samples{{Stack: 1, Function: profile.None, Count: 400, CPU: 4 * time.Second}}
	}
	slow := &g.Lines[63]
	slow.Samples = nil
	slow.Process.Wall += 2 * time.Second
	slow.Process.Samples = append(slow.Process.Samples, profile.Sample{Stack: 3, Function: profile.None, Count: 200, CPU: 2 * time.Second})
	wantSeconds(t, Of(g), 63, "smooth", 0.004, 1e-5)
}

func TestPartsAddUpToTheGap(t *testing.T) {
	g := sampled(1, 50, func(_, _ int) step { return step{7 * ms, 11 * ms, 13 * ms} })
	g.Calls[9].OffCPU, g.Calls[9].Flags = 5*ms, graph.Slept
	w := Of(g)
	tally := w.NewTally()
	tally.Add(9, -2)
	var sum float64
	for path, seconds := range tally.Seconds() {
		sum += seconds
		if names := w.OwnNames(path); path != Asleep && (len(names) != 2 || names[0] != "main" || !slices.Contains(functions[1:], names[1])) {
			t.Errorf("a path is %q", names)
		}
	}
	if asleep := tally.Seconds()[Asleep]; math.Abs(asleep+0.01) > 1e-9 || math.Abs(sum+0.062) > 1e-9 {
		t.Errorf("twice the gap, taken away, is %v s with %v s asleep, want -0.062 and -0.01", sum, asleep)
	}
}

func TestTimeWithoutSamplesIsNoFunctions(t *testing.T) {
	g := sampled(1, 1, func(_, _ int) step { return step{100 * ms} })
	last := &g.Calls[1]
	last.Entry, last.Ready, last.Exit = 15*time.Second, 15*time.Second, 15*time.Second
	wantSeconds(t, Of(g), 0, "solve", 0.1, 0.03)
}

// lengthened makes each sample add from 10 to 30 µs to its gap.
func lengthened(g *graph.Graph) *graph.Graph {
	for _, line := range g.Lines {
		samples, delay := line.Samples, time.Duration(0)
		for id := line.First; id < line.End; id++ {
			c := &g.Calls[id]
			for ; len(samples) > 0 && samples[0].At < c.Entry; samples = samples[1:] {
				samples[0].At += delay
				delay += time.Duration(10+len(samples)*7%21) * time.Microsecond
			}
			c.Entry, c.Ready, c.Exit = c.Entry+delay, c.Ready+delay, c.Exit+delay
		}
	}
	return g
}

func TestShortGapsKeepTheirFunctionsThoughSamplesLengthenThem(t *testing.T) {
	const short = 20 * time.Microsecond
	w := Of(lengthened(sampled(2, 40000, func(rank, _ int) step { return step{short, 0, time.Duration(rank) * short} })))
	for rank := range 2 {
		wantSeconds(t, w, rank, "solve", 0.8, 0.01)
		wantSeconds(t, w, rank, "smooth", 0.8*float64(rank), 0.01)
	}
}
