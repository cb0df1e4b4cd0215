package hangs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/calls"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	mostAwaited = 16
	// A wait of so many seconds is worth a sentence.
	longCall = 2.0

	// A rank that is starting or ending has no open call, and is shown as in one of these.
	initCall, finalizeCall = "MPI_Init", "MPI_Finalize"
)

// currentCall returns the call that a rank has been in for longest.
func currentCall(r *Rank, names calls.CommNames) *report.CurrentCall {
	switch {
	case r.Phase == profile.Initializing:
		return &report.CurrentCall{Name: initCall, Seconds: r.Init.Seconds()}
	case r.Phase == profile.Finalizing:
		return &report.CurrentCall{Name: finalizeCall, Seconds: r.Finalize.Seconds()}
	case r.Phase == profile.Aborted:
		return &report.CurrentCall{Name: "MPI_Abort"}
	case r.Calls == nil:
		return nil
	}
	open := slices.MaxFunc(r.Calls, func(a, b *Call) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	c, need := calls.At(r.Process, open.Function, open.Site), profile.Need{Function: open.Function, Comm: open.Comm, Peer: open.Peer}
	if cause := open.Cause(); cause != nil {
		need = cause.Need
	} else if open.Waits != nil {
		need = open.Waits[0].Need
	} else if open.Needs != nil {
		need = open.Needs[0]
	}
	c.Seconds = open.Elapsed.Seconds()
	calls.DescribeNeed(c, r.Process, need, names)
	for _, w := range open.Waits {
		for _, other := range w.Ranks[:min(len(w.Ranks), mostAwaited+1)] {
			if other != r || len(w.Ranks) == 1 {
				c.WaitingFor = append(c.WaitingFor, int(other.Rank))
			}
		}
	}
	c.WaitingFor = fewOf(c.WaitingFor)
	return c
}

func fewOf(ranks []int) []int {
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)
	return ranks[:min(len(ranks), mostAwaited)]
}

// stackOf writes a stack from the user's own frame outwards, after what that frame has called.
func stackOf(node *profile.Node, stack int) (lines []string) {
	const most = 32
	steps, _ := frames.StepsOf(node, node.Stacks, stack)
	own := frames.OwnStep(steps)
	if own < 0 {
		return nil
	}
	if steps[own].Standing == frames.Runtime {
		return []string{steps[own].Function}
	}
	// What is inlined from headers counts as its caller.
	if i := slices.IndexFunc(steps[own:], func(s frames.Step) bool { return s.Location != steps[own].Location }); i >= 0 {
		lines = append(lines, frames.EntryName(node, steps[own+i]))
	}
	for _, step := range slices.Backward(steps[:own+1]) {
		switch {
		case step.Standing == frames.Runtime || len(lines) == most:
		case step.Line > 0 && report.EndsWithFile(step.Function, step.File):
			lines = append(lines, fmt.Sprintf("%s:%d", step.Function, step.Line))
		case step.Line > 0:
			lines = append(lines, step.Function+" at "+report.SourceLine(step.File, step.Line))
		default:
			lines = append(lines, step.Function)
		}
	}
	return lines
}

func positionOf(r *Rank, names calls.CommNames) report.Position {
	at := report.Position{State: "in-mpi", Call: currentCall(r, names)}
	if at.Call != nil {
		return at
	}
	at.State = "outside-mpi"
	if r.Phase == profile.Finalized {
		at.State = "finished"
	}
	if i := slices.IndexFunc(r.Threads, func(t profile.Thread) bool { return t.Sighting != nil }); i >= 0 {
		s := r.Threads[i].Sighting
		at.Stack, at.StackAgeSeconds = stackOf(r.Node, s.Stack), s.Age.Seconds()
		if s.Asleep {
			at.State = "asleep"
		} else if s.Age < report.FreshSample && !s.InCall {
			at.State = "computing"
		}
	}
	if r.Phase == profile.Loaded {
		at.State = "before-init"
	}
	return at
}

// allowForUnseenCalls takes back what only holds if every call was seen.
func allowForUnseenCalls(p *report.Position) {
	switch {
	case p.Call != nil:
		p.Call.WaitingFor = nil
	case p.State != "finished":
		p.State = "unknown"
	}
}

// joinCalls keeps what two ranks' calls have in common.
func joinCalls(c *report.CurrentCall, other *report.CurrentCall) {
	for _, pair := range [][2]**int{{&c.Peer, &other.Peer}, {&c.Root, &other.Root}, {&c.Tag, &other.Tag}} {
		if a, b := *pair[0], *pair[1]; a == nil || b == nil || *a != *b {
			*pair[0] = nil
		}
	}
	if c.Communicator != other.Communicator {
		c.Communicator = ""
	}
	c.Seconds = max(c.Seconds, other.Seconds)
	c.WaitingFor = fewOf(slices.Concat(c.WaitingFor, other.WaitingFor))
}

// positionsOf gives the report's ranks their places, and groups them, the fewest first: the others usually wait for those.
func positionsOf(r *report.Report, ranks []*Rank, names calls.CommNames) (list []report.Position) {
	index := map[string]int{}
	for _, rank := range ranks {
		i, shown := slices.BinarySearchFunc(r.Ranks, int(rank.Rank), func(r report.Rank, rank int) int { return r.Rank - rank })
		if !shown {
			continue
		}
		at := positionOf(rank, names)
		if r.Unseen != nil {
			allowForUnseenCalls(&at)
		}
		r.Ranks[i].CurrentCall, r.Ranks[i].Stack = at.Call, at.Stack
		key := at.State
		if at.Call != nil {
			key += at.Call.String() + strings.Join(at.Call.Path, "\n")
			at.Call = new(*at.Call) // joinCalls must not change the rank's own
		}
		for _, line := range at.Stack { // ranks in one loop are at different lines
			function, _, _ := strings.Cut(line, " at ")
			key += "\n" + function
		}
		if _, known := index[key]; !known {
			index[key] = len(list)
			list = append(list, at)
		} else if at.Call != nil {
			joinCalls(list[index[key]].Call, at.Call)
		}
		list[index[key]].Ranks = append(list[index[key]].Ranks, int(rank.Rank))
	}
	slices.SortStableFunc(list, func(a, b report.Position) int { return len(a.Ranks) - len(b.Ranks) })
	return list
}

// LongWait is the conclusion's sentence on a long wait that is no deadlock, or is not known to be one.
func LongWait(r *report.Report, scope *source.Scope) string {
	for _, waiting := range slices.Backward(r.Positions) {
		if waiting.Call == nil || waiting.Call.Seconds < longCall {
			continue
		}
		for _, other := range r.Positions {
			for _, rank := range other.Ranks[:min(len(other.Ranks), 1<<10)] {
				if other.Call == nil && (slices.Contains(waiting.Call.WaitingFor, rank) || waiting.Call.Name == finalizeCall && other.State != "finished" ||
					waiting.Call.Name == initCall && other.State == "before-init") {
					return describeLongWait(r, waiting, rank, other)
				}
			}
		}
	}
	if slices.ContainsFunc(r.Ranks, func(r report.Rank) bool { return r.CurrentCall == nil || r.CurrentCall.Seconds < longCall }) {
		return ""
	}
	text := fmt.Sprintf("No rank has left its MPI call for over %.0f s, but no deadlock can be proven", longCall)
	if slices.ContainsFunc(scope.Ranks, func(p *profile.Process) bool { return p.Stall != nil && p.Stall.FreeThreads > 0 }) {
		text += ", because other threads could still call MPI"
	}
	return text + "."
}

// describeLongWait says that some ranks wait for a rank that is at another position.
func describeLongWait(r *report.Report, waiting report.Position, rank int, other report.Position) string {
	have, was := "have", "was"
	if len(waiting.Ranks) == 1 {
		have = "has"
	}
	if r.Job.Status == report.Running {
		was = "is"
	}
	return fmt.Sprintf("No deadlock shows: %s %s waited %s in %s for rank %d, which %s %s.",
		human.Ranks(waiting.Ranks), have, human.Seconds(waiting.Call.Seconds), waiting.Call, rank, was, other.Doing())
}
