package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// kinds holds what a question can ask. Each adds its evidence to the answer.
var kinds = map[string]func(*analyze.Report, *Question, *Answer) (any, error){
	"mpi-hotspot": mpiHotspot, "late-rank": lateRank, "late-function": lateFunction, "hotspot": hotspot, "kernel": kernel,
	"value": wholeReport,
}

const (
	// The first must lead the second by this factor, or another run might swap them.
	clearLead = 1.2
	// Waiting is shared out among culprits less exactly than time is measured.
	clearCulprit = 1.5
	// A culprit must be so many seconds behind.
	leastDelay = 0.1
	// Fewer than fewOthers ranks do not show how much ranks vary. A culprit must then also take slowCore times
	// as long as they do, which is more than a busy host slows a core.
	fewOthers, slowCore = 3, 1.8
	// With less of the time in MPI, no function is a hotspot.
	leastMPIPercent = 1
)

var errNotSampled = errors.New("sampling was off; run again without --no-sample")

// errUnseenCalls is why a question about MPI or balance has no answer in a job with unseen calls.
func errUnseenCalls(r *analyze.Report) error {
	return errors.New(strings.TrimSuffix(r.Unseen.Message, "."))
}

func wholeReport(r *analyze.Report, _ *Question, _ *Answer) (any, error) {
	if r.Unseen != nil { // a query could read an incomplete count
		return nil, errUnseenCalls(r)
	}
	return r, nil
}

func mpiHotspot(r *analyze.Report, _ *Question, a *Answer) (any, error) {
	if r.Unseen != nil {
		return nil, errUnseenCalls(r)
	}
	list := r.MPI.Functions
	if len(list) == 0 || r.Job.MPIPercent == nil {
		return nil, errors.New("the program made no MPI call")
	}
	var total float64
	for _, f := range list {
		total += f.Seconds
	}
	top := list[0]
	a.addEvidence("MPI takes %s of the ranks' time. %s takes %s, which is %s of that, in %s.", human.Percent(*r.Job.MPIPercent/100),
		top.Name, human.Seconds(top.Seconds), human.Percent(top.Seconds/cmp.Or(total, 1)), human.Count(top.Calls, "call"))
	if len(list) > 1 {
		a.addEvidence("The next is %s, with %s.", list[1].Name, human.Seconds(list[1].Seconds))
	}
	switch {
	case *r.Job.MPIPercent < leastMPIPercent:
		return nil, errors.New("MPI takes too little of the time to have a hotspot")
	case len(list) > 1 && top.Seconds < clearLead*list[1].Seconds:
		return nil, fmt.Errorf("%s and %s are too close to call", top.Name, list[1].Name)
	}
	return top.Name, nil
}

func culprit(r *analyze.Report, a *Answer) (*report.Culprit, error) {
	switch {
	case r.Unseen != nil:
		return nil, errUnseenCalls(r)
	case r.Job.Ranks == 1:
		return nil, errors.New("the job has only one rank")
	case r.Culprits == nil:
		return nil, errors.New("the waiting was not measured; `gprof-mpi report` has a note on why")
	case len(r.Culprits) == 0 && *cmp.Or(r.Job.WallSeconds, new(0.0)) < 3*leastDelay:
		return nil, errors.New("the run is too short to show an imbalance; the program must run for longer")
	case len(r.Culprits) == 0:
		return nil, errors.New("there is no imbalance: no rank makes the others wait")
	}
	c := &r.Culprits[0]
	if c.Moving {
		return nil, errors.New("ranks are late by turns, so no single one is the cause")
	}
	where := ""
	if len(c.WaitedIn) > 0 {
		where = ", most in " + c.WaitedIn[0].String()
	}
	a.addEvidence("Rank %d comes late, and the others wait %s for it in all%s.", c.Rank, human.Seconds(c.WaitingCausedSeconds), where)
	if own := r.Ranks[c.Rank]; own.MPISeconds != nil && *own.MPISeconds < r.Spread.MPISeconds.Median {
		a.addEvidence("It spends only %s in MPI, against %s for the median rank: the rank that is late does not wait.",
			human.Seconds(*own.MPISeconds), human.Seconds(r.Spread.MPISeconds.Median))
	}
	if c.Function != nil && c.FunctionSeconds != nil && c.MedianFunctionSeconds != nil {
		a.addEvidence("It spends %s in %s, against %s.", human.Seconds(*c.FunctionSeconds), *c.Function, human.Seconds(*c.MedianFunctionSeconds))
	}
	switch {
	case !standsOut(r, c.Rank):
		return nil, fmt.Errorf("rank %d is late by so little that a slow core could explain it, so there is no clear imbalance", c.Rank)
	case c.Cause == report.NoCore:
		return nil, fmt.Errorf("rank %d was late because something else had its core; run again on a quieter machine", c.Rank)
	case len(r.Culprits) > 1 && c.WaitingCausedSeconds < clearCulprit*r.Culprits[1].WaitingCausedSeconds:
		return nil, fmt.Errorf("ranks %d and %d cause about as much waiting", c.Rank, r.Culprits[1].Rank)
	}
	return c, nil
}

// standsOut is stricter than the report, which tells what happened in one run. An answer must hold for the next too.
func standsOut(r *analyze.Report, rank int) bool {
	var others []float64
	for _, other := range r.Ranks {
		if other.Rank != rank && other.ComputeSeconds != nil {
			others = append(others, *other.ComputeSeconds)
		}
	}
	slices.Sort(others)
	own := r.Ranks[rank].ComputeSeconds
	if own == nil || others == nil {
		return false
	}
	usual := others[(len(others)-1)/2]
	var queued float64 // waiting for a core is no extra work
	for _, t := range r.Ranks[rank].Threads {
		if t.Main && t.QueuedSeconds != nil {
			queued = *t.QueuedSeconds
		}
	}
	return *own-usual >= leastDelay && (len(others) >= fewOthers || *own-queued >= slowCore*usual)
}

func lateRank(r *analyze.Report, _ *Question, a *Answer) (any, error) {
	c, err := culprit(r, a)
	if err != nil {
		return nil, err
	}
	return c.Rank, nil
}

func lateFunction(r *analyze.Report, _ *Question, a *Answer) (any, error) {
	c, err := culprit(r, a)
	if err != nil {
		return nil, err
	}
	if c.Function == nil {
		return nil, fmt.Errorf("the extra time of rank %d is in no function: its cause is %s", c.Rank, c.Cause)
	}
	return *c.Function, nil
}

func hotspot(r *analyze.Report, _ *Question, a *Answer) (any, error) {
	if r.Sampling == nil {
		return nil, errNotSampled
	}
	if !r.Sampling.Enough {
		return nil, fmt.Errorf("there are too few samples (%d); the program must compute for longer", r.Sampling.ComputeSamples)
	}
	top := r.Hotspots[0]
	if top.MaybeMPI {
		return nil, errUnseenCalls(r)
	}
	a.addEvidence("%s takes %s, which is %s of the CPU time outside MPI.", top.Function, human.Seconds(top.SelfSeconds),
		human.Percent(top.SelfSeconds/cmp.Or(r.Sampling.ComputeSeconds, 1)))
	if len(r.Hotspots) > 1 && top.SelfSeconds < clearLead*r.Hotspots[1].SelfSeconds {
		return nil, fmt.Errorf("%s and %s are too close to call", top.Function, r.Hotspots[1].Function)
	}
	return top.Function, nil
}

// hottestWithin returns the function that takes most of the time within a named one, with its share. That is often the named one itself.
func hottestWithin(r *analyze.Report, name string) (work *report.Hotspot, share float64) {
	type key struct{ function, module string }
	index := map[key]int{}
	for i, h := range r.Hotspots {
		if h.Samples > 0 {
			index[key{h.Function, h.Module}] = i
		}
	}
	seconds := make([]float64, len(r.Hotspots))
	var all float64
	for s := range r.Stacks() {
		within := slices.ContainsFunc(s.Places, func(p analyze.Place) bool {
			return slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return funcname.IsNamed(f.Function, name) })
		})
		if !within || s.CPU == 0 {
			continue
		}
		for _, f := range s.Places[0].Frames { // in an MPI call, none is a hotspot
			if i, hot := index[key{f.Function, s.Places[0].Module.Path}]; hot {
				seconds[i], all = seconds[i]+s.CPU.Seconds(), all+s.CPU.Seconds()
				break
			}
		}
	}
	if all == 0 {
		return nil, 0
	}
	most := slices.Max(seconds)
	return &r.Hotspots[slices.Index(seconds, most)], most / all
}

func kernel(r *analyze.Report, q *Question, a *Answer) (any, error) {
	const leastShare = 0.6
	if r.Sampling == nil {
		return nil, errNotSampled
	}
	h, share := hottestWithin(r, q.Function)
	switch {
	case h != nil && h.MaybeMPI, h == nil && len(r.Hotspots) > 0 && r.Hotspots[0].MaybeMPI:
		return nil, errUnseenCalls(r)
	case h == nil && len(r.Hotspots) > 0:
		return nil, fmt.Errorf("no sample fell in a function %s. The hottest is %s; --function picks another", q.Function, r.Hotspots[0].Function)
	case h == nil:
		return nil, fmt.Errorf("no sample fell in a function %s, or in any other; the program must compute for longer", q.Function)
	case share < leastShare:
		return nil, fmt.Errorf("the time of %s is spread over several functions, of which %s has the most; --function picks one", q.Function, h.Function)
	case h.Kernel == nil:
		return nil, fmt.Errorf("%s has too few samples (%d) for a verdict; it must compute for longer", h.Function, h.Samples)
	case !funcname.IsNamed(h.Function, q.Function):
		a.addEvidence("%s spends %s of its time in %s.", q.Function, human.Percent(share), h.Function)
	}
	a.addEvidence("%s: %s.", h.Function, h.Kernel.Summary)
	a.Evidence = append(a.Evidence, h.Kernel.Evidence...)
	return h.Kernel, nil
}
