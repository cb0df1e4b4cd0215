package predict

import (
	"math"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// functionSet has a bit for each function of a plan.
type functionSet uint64

// mostFunctions is how many different functions one prediction can change.
const mostFunctions = 64

func setOf(functions []string, name string) functionSet {
	if i := slices.Index(functions, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// stackSets returns the functions that each stack of a node lies in.
func stackSets(node *profile.Node, functions []string) []functionSet {
	atLocation := make([]functionSet, len(node.Locations))
	for i := range atLocation {
		for _, f := range frames.WithoutHeaders(frames.At(node, i)) {
			atLocation[i] |= setOf(functions, f.Function)
		}
	}
	sets := make([]functionSet, len(node.Stacks))
	for i, stack := range node.Stacks {
		sets[i] = atLocation[stack.Location]
		if stack.Caller >= 0 {
			sets[i] |= sets[stack.Caller]
		}
	}
	return sets
}

// lineSamples is a line's samples outside MPI, in the whole run.
type lineSamples struct {
	bySet map[functionSet]time.Duration
	all   time.Duration
	count uint64
	// running is the line's work on the CPU, as exactly as it is known.
	running time.Duration
}

func samplesOfLines(g *graph.Graph, works []time.Duration, functions []string) []lineSamples {
	type scratch struct {
		profile.Reader
		node *profile.Node
		sets []functionSet
	}
	const batch = 64 // neighbouring ranks mostly share a node
	lines := make([]lineSamples, len(g.Lines))
	parallel.Each((len(lines)+batch-1)/batch, func(s *scratch, n int) {
		for i := n * batch; i < min((n+1)*batch, len(lines)); i++ {
			p, own := g.Lines[i].Process, &lines[i]
			if s.node != p.Node {
				s.node, s.sets = p.Node, stackSets(p.Node, functions)
			}
			own.bySet = map[functionSet]time.Duration{}
			for sample := range g.Lines[i].Work(&s.Reader) {
				own.all, own.count = own.all+sample.CPU, own.count+sample.Count
				if sample.Stack >= 0 && s.sets[sample.Stack] != 0 {
					own.bySet[s.sets[sample.Stack]] += sample.CPU
				}
			}
			own.findRunning(p, works[i])
		}
	})
	return lines
}

// findRunning prefers the measured work to the samples, unless they are too few for it, as when the thread sleeps.
func (s *lineSamples) findRunning(p *profile.Process, work time.Duration) {
	s.all = max(s.all-p.BeforeInit-p.AfterFinalize, s.all/16)
	s.running = work
	if float64(work) > float64(s.all)*(1+4/math.Sqrt(float64(s.count+1))) && s.count > 0 || work == 0 {
		s.running = s.all
	}
}

// totalsOf returns each line's time in exactly one set of functions. In a wide job, the line with the unluckiest samples would
// seem to set the pace. So a line gets what follows from the job's mean and its own measured work, unless its samples deny that.
func totalsOf(lines []lineSamples, set functionSet) []time.Duration {
	var inside, all time.Duration
	median := medianRunning(lines)
	for i := range lines {
		if s := &lines[i]; math.Abs(float64(s.running)-median) <= median/4 {
			inside, all = inside+s.bySet[set]/time.Microsecond, all+s.all/time.Microsecond
		}
	}
	share := 0.0
	if all > 0 {
		share = min(ratioOf(inside, all), 1)
	}
	deviations := math.Sqrt(4 + 2*math.Log(float64(len(lines))))
	totals := make([]time.Duration, len(lines))
	for i := range lines {
		s := &lines[i]
		work, own := float64(s.running), share
		if s.all > 0 {
			own = min(ratioOf(s.bySet[set], s.all), 1)
		}
		// What the line has more or less than others lies evenly in all functions, wholly in these, or wholly elsewhere.
		usual := share * work
		for _, other := range []float64{share*median + work - median, share * median} {
			if other >= 0 && other <= work && math.Abs(other-own*work) < math.Abs(usual-own*work) {
				usual = other
			}
		}
		usualShare, n := usual/max(work, 1), float64(s.count+1)
		if math.Abs(own-usualShare) > deviations*math.Sqrt((usualShare*(1-usualShare)+1/n)/n) || own == 0 && usualShare*n > 4 {
			usual = own * work
		}
		totals[i] = time.Duration(usual)
	}
	return totals
}

func medianRunning(lines []lineSamples) float64 {
	var running []float64
	for i := range lines {
		running = append(running, float64(lines[i].running))
	}
	if len(running)%2 == 0 { // the mean of two unlike ranks is like neither
		running = append(running, 0)
	}
	return stats.Median(running)
}
