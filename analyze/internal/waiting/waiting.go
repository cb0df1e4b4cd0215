// Package waiting says who waited for whom, and which ranks are to blame. docs/internals/blame.md gives the method.
package waiting

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting/delays"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Analysis is what is known of a job's waiting. It is nil if nothing is, and its methods allow for that.
type Analysis struct {
	graph *graph.Graph
	work  *work.Work
	view  *view.View

	sites  []Site
	siteOf []int32         // of each call
	totals []delays.Totals // of each line
	// ranks holds those that are in the graph, and inOrder the same as a list.
	ranks   map[profile.Rank]*rank
	inOrder []*rank

	delays *delays.Delays
	// costs is the waiting that the culprits caused.
	culprits []*rank
	costs    *delays.Costs
}

// rank is the waiting of one rank that has a trace.
type rank struct {
	narrowed *profile.Process
	// Its lines are those from firstLine up to endLine.
	firstLine, endLine int
	waits              []Wait
	// caused is the waiting within the view that goes back to it.
	caused float64
	// byTotals is the same for a culprit that only its totals show, and else 0.
	byTotals     float64
	betweenPolls float64
}

// Analyze follows the waiting of a whole job, and adds up the part within the view. It returns nil if there is no graph.
func Analyze(v *view.View, g *graph.Graph, functions *work.Work) *Analysis {
	if g == nil || len(g.Lines) == 0 {
		return nil
	}
	w := &Analysis{graph: g, work: functions, view: v, totals: make([]delays.Totals, len(g.Lines)), ranks: make(map[profile.Rank]*rank, len(v.Job.Ranks))}
	for i := range g.Lines {
		r := stats.Cached(w.ranks, g.Lines[i].Process.Rank, func() *rank { return &rank{firstLine: i} })
		r.endLine = i + 1
	}
	for _, p := range v.Job.Ranks {
		if r := w.ranks[p.Rank]; r != nil {
			r.narrowed, w.inOrder = p, append(w.inOrder, r)
		}
	}
	w.numberSites()
	w.addUpWaits()
	w.blame()
	return w
}

// Of returns all waits of a rank, within the view or not. They must not be changed.
func (w *Analysis) Of(p *profile.Process) []Wait { return w.rankOf(p).waits }

// rankOf gives a rank that is not in the graph no lines and no waits.
func (w *Analysis) rankOf(p *profile.Process) *rank {
	if w == nil || w.ranks[p.Rank] == nil {
		return &rank{}
	}
	return w.ranks[p.Rank]
}

// SecondsWithoutCore returns the part of a rank's compute time in which it wanted a core.
func (w *Analysis) SecondsWithoutCore(p *profile.Process) float64 {
	r := w.rankOf(p)
	var noCore, outside float64
	for line := r.firstLine; line < r.endLine; line++ {
		noCore += w.totals[line].NoCore * w.totals[line].Outside
		outside += w.totals[line].Outside
	}
	return noCore / max(outside, 1e-12) * view.OwnTime(p).Seconds()
}

// BetweenPolls returns a rank's waiting within the view that lay outside MPI.
func (w *Analysis) BetweenPolls(p *profile.Process) time.Duration {
	var seconds float64
	for _, wait := range w.Of(p) {
		if !wait.Listening && w.view.Includes(p, wait.Region) {
			seconds += wait.BetweenPollsSeconds()
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

// Describe gives a report the waiting of each of its ranks, and their total.
func (w *Analysis) Describe(r *report.Report, ranks []*profile.Process) {
	if w == nil || !slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p.Trace != nil }) {
		return
	}
	parallel.For(len(ranks), func(i int) { r.Ranks[i].Waiting = w.split(ranks[i]) })
	all := &report.Waiting{Split: report.Split{Estimated: !w.graph.Complete}, ClockErrorSeconds: w.graph.ClockError.Seconds()}
	kinds := map[string]float64{}
	for i := range r.Ranks {
		s := r.Ranks[i].Waiting
		if s == nil {
			continue
		}
		all.Seconds += s.Seconds
		all.TransferSeconds += s.TransferSeconds
		all.FileSeconds += s.FileSeconds
		all.BetweenPollsSeconds += s.BetweenPollsSeconds
		all.FinalizeSeconds += s.FinalizeSeconds
		all.CausedSeconds += s.CausedSeconds
		for _, k := range s.Kinds {
			kinds[k.Kind] += k.Seconds
		}
	}
	all.Kinds = kindShares(kinds)
	r.Waiting = all
}

// split divides a rank's MPI time into waiting, files and transfer.
func (w *Analysis) split(p *profile.Process) *report.Split {
	if p.Trace == nil {
		return nil
	}
	s := &report.Split{Estimated: !w.graph.Complete, CausedSeconds: w.rankOf(p).caused}
	counts := func(wait *Wait) bool { return !wait.Listening && w.view.Includes(p, wait.Region) }
	waits := w.Of(p)
	var inMPI, inFileCalls float64
	for i := range waits {
		if counts(&waits[i]) {
			inMPI += waits[i].MPISeconds
			if view.IsOnFile(p.Node, waits[i].Function) {
				inFileCalls += waits[i].MPISeconds
			}
		}
	}
	// Threads can wait at the same time, and an estimate can be too high.
	s.Seconds = min(inMPI, p.MPI.Seconds())
	scale := s.Seconds / max(inMPI, 1e-12)
	s.FileSeconds = min(max(secondsInMPIIO(p)-scale*inFileCalls, 0), p.MPI.Seconds()-s.Seconds)
	s.TransferSeconds = p.MPI.Seconds() - s.Seconds - s.FileSeconds

	kinds := map[string]float64{}
	for i := range waits {
		wait := &waits[i]
		if !counts(wait) {
			continue
		}
		kinds[wait.kind.String()] += scale*wait.MPISeconds + wait.outsideSeconds
		s.BetweenPollsSeconds += wait.BetweenPollsSeconds()
		s.FinalizeSeconds += wait.outsideSeconds - wait.BetweenPollsSeconds()
	}
	s.Kinds = kindShares(kinds)
	return s
}

func secondsInMPIIO(p *profile.Process) (seconds float64) {
	for function, spent := range p.FunctionTimes() {
		if view.IsOnFile(p.Node, function) {
			seconds += spent.Seconds()
		}
	}
	return seconds
}

func kindShares(seconds map[string]float64) []report.KindShare {
	list := []report.KindShare{}
	for _, kind := range stats.TopKeys(seconds, len(seconds), cmp.Compare) {
		list = append(list, report.KindShare{Kind: kind, Seconds: seconds[kind]})
	}
	return list
}
