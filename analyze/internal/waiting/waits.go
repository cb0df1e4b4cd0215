package waiting

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/waiting/delays"
	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Wait is a rank's waiting of one kind at one call site, over the whole run.
type Wait struct {
	// These are indexes as in a profile.Call. Place indexes the result of Sites.
	Function, Site, Region, Place int
	// Communicator is an ID among the rank's Comms, or 0.
	Communicator uint64
	// MPISeconds is the part of it that is time in those calls.
	MPISeconds float64
	// Listening says that it is a listener's, and so no part of the rank's MPI time.
	Listening bool

	kind graph.WaitKind
	// outsideSeconds is the rest: between polls, or in MPI_Finalize.
	outsideSeconds float64
	// scaledSeconds is the part of MPISeconds that stands for calls that were not kept.
	scaledSeconds float64
}

// BetweenPollsSeconds returns the part of it that lay among the polls of a loop.
func (w *Wait) BetweenPollsSeconds() float64 {
	if w.kind == graph.AtFinalize {
		return 0
	}
	return w.outsideSeconds
}

// waitedIn returns for how long a call waited within the MPI time, and outside it.
func waitedIn(c *graph.Call) (inside, outside float64) {
	waited := c.Waited().Seconds()
	if c.Has(graph.Unfinished) {
		waited = (c.Exit - c.Entry).Seconds()
	}
	switch {
	case waited <= 0:
		return 0, 0
	case c.Has(graph.Finalize):
		return 0, waited
	}
	outside = waited * min(float64(c.Between)/float64(c.Exit-c.Entry), 1)
	return waited - outside, outside
}

type waitKey struct {
	function, site, region int32
	comm                   uint64
	kind                   graph.WaitKind
	listening              bool
}

// tally adds up the waits of one rank after another.
type tally struct {
	*Analysis
	indexes map[waitKey]int
	// listed holds the IDs of the communicators that the rank's table of calls tells apart.
	listed map[uint64]bool
	// betweenPolls holds the seconds of that waiting on each of the rank's working lines that has any.
	betweenPolls []float64
}

func (w *Analysis) addUpWaits() {
	parallel.Each(len(w.inOrder), func(t *tally, i int) {
		if t.Analysis == nil {
			*t = tally{Analysis: w, indexes: map[waitKey]int{}, listed: map[uint64]bool{}}
		}
		r := w.inOrder[i]
		clear(t.indexes)
		clear(t.listed)
		for _, comm := range r.narrowed.Comms {
			t.listed[comm.ID] = !comm.Merged
		}
		t.betweenPolls = t.betweenPolls[:0]
		for line := r.firstLine; line < r.endLine; line++ {
			t.addLine(r, &w.graph.Lines[line])
		}
		t.countPollingOnce(r)
		w.addUpLines(r, w.view.Original[r.narrowed.Rank])
	})
}

func (t *tally) addLine(r *rank, line *graph.Line) {
	g := t.graph
	var betweenPolls float64
	for id := line.First; id < line.End; id++ {
		c := &g.Calls[id]
		stands := g.Stands(id)
		inside, outside := waitedIn(c)
		if inside+outside == 0 || c.Function < 0 {
			continue
		}
		comm := t.listedID(line.Process, c.Comm)
		index := stats.IndexOf(&r.waits, t.indexes, waitKey{c.Function, c.Site, c.Region, comm, c.Kind, line.Listens}, Wait{
			Function: int(c.Function), Site: int(c.Site), Communicator: comm, Region: int(c.Region), Place: int(t.siteOf[id]),
			Listening: line.Listens, kind: c.Kind,
		})
		wait := &r.waits[index]
		wait.MPISeconds += stands * inside
		wait.scaledSeconds += (stands - 1) * inside
		wait.outsideSeconds += stands * outside
		if !c.Has(graph.Finalize) {
			betweenPolls += stands * outside
		}
	}
	if betweenPolls > 0 && !line.Listens {
		t.betweenPolls = append(t.betweenPolls, betweenPolls)
	}
}

// countPollingOnce is for threads that poll at the same time. Their rank is taken to wait for as long as the one that polls most.
func (t *tally) countPollingOnce(r *rank) {
	if len(t.betweenPolls) < 2 {
		return
	}
	var sum float64
	for _, seconds := range t.betweenPolls {
		sum += seconds
	}
	share := slices.Max(t.betweenPolls) / sum
	for i := range r.waits {
		if wait := &r.waits[i]; !wait.Listening && wait.kind != graph.AtFinalize {
			wait.outsideSeconds *= share
		}
	}
}

// listedID returns the ID under which the table has the calls on one of a trace's communicators, or 0.
func (t *tally) listedID(p *profile.Process, index int32) uint64 {
	switch {
	case index < 0:
		return 0
	case t.listed[p.Trace.Communicators[index].ID]:
		return p.Trace.Communicators[index].ID
	case t.listed[profile.MergedComms]:
		return profile.MergedComms
	}
	return 0
}

// addUpLines gives the totals of a rank's working lines, once its waits are known.
func (w *Analysis) addUpLines(r *rank, p *profile.Process) {
	g := w.graph
	var working []*delays.Totals
	for index := r.firstLine; index < r.endLine; index++ {
		line, totals := &g.Lines[index], &w.totals[index]
		if line.Listens {
			continue
		}
		working = append(working, totals)
		var noCore, running, outside float64
		for id := line.First; id < line.End; id++ {
			length, without := delays.Outside(g, id)
			stands := g.Stands(id)
			noCore, outside = noCore+stands*without.Seconds(), outside+stands*length.Seconds()
			running += stands * max(length-g.Calls[id].OffCPU, 0).Seconds()
			if c := &g.Calls[id]; !g.Complete && c.Has(graph.Unmatched) && w.counts(id) {
				totals.Waited += stands * c.Transfer().Seconds()
			}
			if !g.HasLead(id) { // leads overlap
				totals.Outside += stands * length.Seconds()
			}
		}
		totals.NoCore, totals.Running = noCore/max(outside, 1e-12), running/max(outside, 1e-12)
	}
	var waited float64
	for _, wait := range r.waits {
		if !wait.Listening {
			r.betweenPolls += wait.BetweenPollsSeconds()
		}
		if !wait.Listening && w.view.Includes(p, wait.Region) {
			waited += wait.MPISeconds + wait.outsideSeconds
		}
	}
	for _, totals := range working {
		totals.Waited += waited / float64(len(working))
		// The rank's measured time is better than an estimate from some of its gaps.
		if !g.Complete && (len(working) == 1 || len(g.Windows) == 0) {
			totals.Outside = max(view.OwnTime(p).Seconds()-r.betweenPolls, 0)
		}
	}
}
