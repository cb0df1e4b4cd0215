package waiting

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// ownPaths is time by the user's functions on a stack, outermost first and joined by NULs. It is in any unit, and may be negative.
type ownPaths map[string]float64

// inRuntime is the path of the time that has no frame outside the runtime. It is never a culprit's function.
const inRuntime = "[the runtime]"

func namesIn(path string) []string { return strings.Split(path, "\x00") }

func innermostOf(path string) string { return path[strings.LastIndexByte(path, 0)+1:] }

func (x *explainer) ownPathsOf(paths pathTimes) ownPaths {
	own := ownPaths{}
	for _, path := range paths.inOrder() {
		if path > work.NoCore {
			own[cmp.Or(strings.Join(x.work.OwnNames(path), "\x00"), inRuntime)] += paths[path]
		}
	}
	return own
}

// addRun adds what a rank did outside MPI, times a factor.
func (own ownPaths) addRun(p *profile.Process, tables *view.Reader, factor float64) {
	for s := range view.Activities(p, &tables.Reader) {
		steps, _ := frames.StepsOf(p.Node, p.Node.Stacks, s.Stack)
		last := frames.OwnStep(steps)
		if last < 0 || steps[last].Standing == frames.Runtime {
			own[inRuntime] += factor * s.CPU.Seconds()
			continue
		}
		var names []string
		for _, step := range steps[:last+1] {
			if step.Standing == steps[last].Standing {
				names = append(names, step.Function)
			}
		}
		own[strings.Join(slices.Compact(names), "\x00")] += factor * s.CPU.Seconds()
	}
}

// cover is the function that explains some extra time.
type cover struct {
	path  []string // leads to it; nil if no function covers most
	share float64
	// itself says that most of that is in the function itself, and the libraries that it calls.
	itself bool
	// parts holds the share of each function by itself.
	parts map[string]float64
}

// coverOf finds the innermost function that covers over half, with all that it calls.
// It must also be clearly ahead of any other, so that chance does not choose between two equal halves.
// A rank that lacks some of the others' work can have two functions that each exceed its delay, and then needs a wider lead.
func coverOf(extra ownPaths) (c cover) {
	const most, clearly, widely, notable = 0.5, 1.25, 2, 0.25
	paths := slices.Sorted(maps.Keys(extra))
	c.parts = map[string]float64{}
	var total float64
	for _, path := range paths {
		c.parts[innermostOf(path)] += extra[path]
		total += extra[path]
	}
	top := stats.TopKeys(c.parts, 1, cmp.Compare)
	if len(top) == 0 || c.parts[top[0]] <= 0 {
		return cover{}
	}
	net, lacks := total, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.parts)) {
		if lacking := -c.parts[name]; lacking > notable*max(net, 0) { // any less may be chance
			total, lacks[name] = total+lacking, true
		}
	}
	total = max(total, c.parts[top[0]])
	for name := range c.parts {
		c.parts[name] /= total
	}
	judged := map[string]bool{}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(extra[b], extra[a]) })
	for _, path := range paths[:min(len(paths), 16)] {
		names := namesIn(path)
		for i, name := range slices.Backward(names) {
			if judged[name] || name == inRuntime {
				continue
			}
			judged[name] = true
			within, rival := extra.within(name, paths, lacks)
			leads := within > widely*rival || within > clearly*rival && rival <= most*net
			// A function that another path has led to may lie further in.
			if within > most*total && leads && (c.path == nil || slices.Contains(names[:i], c.path[len(c.path)-1]) && within/total < c.share) {
				c.path, c.share, c.itself = names[:i+1], min(within/total, 1), c.parts[name] > most*within/total
			}
		}
	}
	return c
}

// within returns the time in a function with all that it calls, and the most that any one function has outside it.
// It leaves out the functions that the rank lacks.
func (own ownPaths) within(function string, paths []string, lacks map[string]bool) (inside, rival float64) {
	others := map[string]float64{}
	for _, path := range paths {
		if lacks[innermostOf(path)] {
			continue
		}
		if strings.Contains("\x00"+path+"\x00", "\x00"+function+"\x00") {
			inside += own[path]
		} else {
			others[innermostOf(path)] += own[path]
		}
	}
	for _, time := range others {
		rival = max(rival, time)
	}
	return inside, rival
}

// mainCaller returns the caller that has twice as much of a function's time as all others together, or "".
func (own ownPaths) mainCaller(function string) string {
	byCaller := map[string]float64{}
	for _, path := range slices.Sorted(maps.Keys(own)) {
		if names := namesIn("\x00" + path); slices.Contains(names, function) {
			byCaller[names[slices.Index(names, function)-1]] += own[path]
		}
	}
	var total float64
	for _, caller := range slices.Sorted(maps.Keys(byCaller)) {
		total += max(byCaller[caller], 0)
	}
	if top := stats.TopKeys(byCaller, 1, cmp.Compare); len(top) > 0 && byCaller[top[0]] > total*2/3 {
		return top[0]
	}
	return ""
}

// nameFunction names the function that explains a culprit's extra time, if there are samples enough to believe that.
// The paths stand for its extra computing, and for so many seconds in the states that are timed.
func (x *explainer) nameFunction(c *report.Culprit, r *rank, extra ownPaths, timed float64, tables *view.Reader) {
	const mostParts, leastPart = 3, 0.1
	p := r.narrowed
	if !hasSamplesEnough(c.Extra, timed, p) {
		return
	}
	found, computing := coverOf(extra), c.Extra.ComputingSeconds+timed
	if !found.itself {
		for _, name := range stats.TopKeys(found.parts, mostParts, cmp.Compare) {
			if found.parts[name] >= leastPart || c.Parts == nil {
				c.Parts = append(c.Parts, report.Share{Function: name, Seconds: found.parts[name] * computing})
			}
		}
	}
	if found.path == nil {
		return
	}
	name := found.path[len(found.path)-1]
	c.Function, c.CallPath, c.FunctionShare = &name, found.path, new(found.share*computing/c.Extra.Seconds())
	c.CalledFrom = extra.mainCaller(name)
	if found.itself {
		c.FunctionSeconds, c.MedianFunctionSeconds = new(timesByFunction(p, tables)[name]), new(x.medians()[name])
		x.findLine(c, p, tables)
	} else {
		c.FunctionSeconds, c.MedianFunctionSeconds = new(timeWithin(p, name, tables)), new(x.medianWithin(name))
	}
}
