package analyze

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/hangs"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	mostAwaited = 16
	// A wait of so many seconds is worth a sentence.
	longCall = 2.0
)

func callAt(p *profile.Process, function, location int) *report.CurrentCall {
	c := &report.CurrentCall{Name: p.Node.Functions[function].Name}
	if location >= 0 {
		c.Caller, c.File, c.Line = siteOf(p.Node, function, location).source()
	}
	return c
}

// describeNeed fills in with whom a call communicates.
func describeNeed(c *report.CurrentCall, p *profile.Process, n profile.Need, names commNames) {
	c.Communicator = names.of(p, n.Comm)
	peer := new(max(int(n.Peer), -1))
	switch {
	case n.Kind == profile.Send || n.Kind == profile.Receive:
		if c.Tag = &n.Tag; n.Peer >= 0 || n.Peer == profile.PeerAny {
			c.Peer = peer
		}
	case n.Peer >= 0 && calls.Kind(p.Node.Functions[n.Function].Kind) == calls.Collective:
		c.Root = peer
	case n.Peer >= 0:
		c.Peer = peer
	}
}

// currentCall returns the call that a rank has been in for longest.
func currentCall(r *hangs.Rank, names commNames) *report.CurrentCall {
	switch {
	case r.Phase == profile.Initializing:
		return &report.CurrentCall{Name: "MPI_Init", Seconds: r.Init.Seconds()}
	case r.Phase == profile.Finalizing:
		return &report.CurrentCall{Name: "MPI_Finalize", Seconds: r.Finalize.Seconds()}
	case r.Phase == profile.Aborted:
		return &report.CurrentCall{Name: "MPI_Abort"}
	case r.Calls == nil:
		return nil
	}
	open := slices.MaxFunc(r.Calls, func(a, b *hangs.Call) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	c, need := callAt(r.Process, open.Function, open.Site), profile.Need{Function: open.Function, Comm: open.Comm, Peer: open.Peer}
	if cause := open.Cause(); cause != nil {
		need = cause.Need
	} else if open.Waits != nil {
		need = open.Waits[0].Need
	} else if open.Needs != nil {
		need = open.Needs[0]
	}
	c.Seconds = open.Elapsed.Seconds()
	describeNeed(c, r.Process, need, names)
	for _, w := range open.Waits {
		for _, other := range w.Ranks[:min(len(w.Ranks), mostAwaited+1)] {
			if other != r || len(w.Ranks) == 1 {
				c.WaitingFor = append(c.WaitingFor, int(other.Rank))
			}
		}
	}
	c.WaitingFor = someOf(c.WaitingFor)
	return c
}

func someOf(ranks []int) []int {
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)
	return ranks[:min(len(ranks), mostAwaited)]
}

// stackOf writes a stack from the program's innermost function on, after the function of the system that this has called.
func stackOf(node *profile.Node, stack int) (lines []string) {
	const most = 32
	for own := false; stack >= 0 && len(lines) < most; stack = node.Stacks[stack].Caller {
		location := node.Stacks[stack].Location
		frames := ownFrames(framesOf(node, location))
		system := isSystemLibrary(moduleOf(node, location))
		if system && !own {
			lines = []string{frames[len(frames)-1].Function}
			continue
		}
		own = true
		for _, f := range frames {
			if line := f.Function; f.Line > 0 {
				lines = append(lines, fmt.Sprintf("%s at %s:%d", line, path.Base(f.File), f.Line))
			} else if !system && line != "_start" {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func positionOf(r *hangs.Rank, names commNames) report.Position {
	at := report.Position{State: "in-mpi", Call: currentCall(r, names)}
	if at.Call != nil {
		return at
	}
	if at.State = "outside-mpi"; r.Phase == profile.Finalized {
		at.State = "finished"
	}
	if i := slices.IndexFunc(r.Threads, func(t profile.Thread) bool { return t.Sighting != nil }); i >= 0 {
		s := r.Threads[i].Sighting
		if at.Stack, at.StackAgeSeconds = stackOf(r.Node, s.Stack), s.Age.Seconds(); s.Asleep {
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

// join keeps what two ranks' calls have in common.
func joinCalls(c *report.CurrentCall, other *report.CurrentCall) {
	for _, pair := range [][2]**int{{&c.Peer, &other.Peer}, {&c.Root, &other.Root}, {&c.Tag, &other.Tag}} {
		if a, b := *pair[0], *pair[1]; a == nil || b == nil || *a != *b {
			*pair[0] = nil
		}
	}
	if c.Communicator != other.Communicator {
		c.Communicator = ""
	}
	c.Seconds, c.WaitingFor = max(c.Seconds, other.Seconds), someOf(slices.Concat(c.WaitingFor, other.WaitingFor))
}

// positionsOf gives the report's ranks their places, and groups them, the fewest first: those are whom the others wait for.
func positionsOf(r *Report, ranks []*hangs.Rank, names commNames) (list []report.Position) {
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
			at.Call, key = new(*at.Call), key+at.Call.String()
		}
		for _, line := range at.Stack { // ranks in one loop are at different lines
			function, _, _ := strings.Cut(line, " at ")
			key += "\n" + function
		}
		if _, known := index[key]; !known {
			index[key], list = len(list), append(list, at)
		} else if at.Call != nil {
			joinCalls(list[index[key]].Call, at.Call)
		}
		list[index[key]].Ranks = append(list[index[key]].Ranks, int(rank.Rank))
	}
	slices.SortStableFunc(list, func(a, b report.Position) int { return len(a.Ranks) - len(b.Ranks) })
	return list
}

// longWait is the conclusion's sentence on a long wait that is no deadlock, or is not known to be one.
func longWait(r *Report) string {
	for _, waiting := range slices.Backward(r.Positions) {
		if waiting.Call == nil || waiting.Call.Seconds < longCall {
			continue
		}
		for _, other := range r.Positions {
			for _, rank := range other.Ranks[:min(len(other.Ranks), 1<<10)] {
				if other.Call == nil && (slices.Contains(waiting.Call.WaitingFor, rank) || waiting.Call.Name == "MPI_Finalize" && other.State != "finished" ||
					waiting.Call.Name == "MPI_Init" && other.State == "before-init") {
					return fmt.Sprintf("No deadlock shows: %s %s waited %s in %s for rank %d, which %s %s.", human.Ranks(waiting.Ranks),
						map[bool]string{true: "has", false: "have"}[len(waiting.Ranks) == 1], human.Seconds(waiting.Call.Seconds), waiting.Call, rank, map[bool]string{true: "is", false: "was"}[r.Job.Status == report.Running], other.Doing())
				}
			}
		}
	}
	if slices.ContainsFunc(r.Ranks, func(r report.Rank) bool { return r.CurrentCall == nil || r.CurrentCall.Seconds < longCall }) {
		return ""
	}
	text := fmt.Sprintf("No rank has left its MPI call for over %.0f s, but no deadlock can be proven", longCall)
	if slices.ContainsFunc(r.processes, func(p *profile.Process) bool { return p.Stall != nil && p.Stall.FreeThreads > 0 }) {
		text += ", because other threads could still call MPI"
	}
	return text + "."
}
