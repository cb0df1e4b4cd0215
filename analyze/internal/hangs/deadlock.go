package hangs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/calls"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/jobs"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the Positions of a job that has not finished, and looks for a deadlock.
var Source = source.Source{Mistakes: findHang}

func findHang(r *report.Report, scope *source.Scope) []report.Finding {
	if r.Job.Status == report.Completed {
		return nil
	}
	ranks := findStuckRanks(scope.View.Whole, func(p *profile.Process) bool {
		return r.Job.EndedBy == "" && jobs.IsLost(scope.Profile.Run, p, scope.Now)
	})
	names := calls.CommNamesOf(r)
	r.Positions = positionsOf(r, ranks, names)
	if r.Unseen != nil { // an unseen call may be what ends the wait
		return nil
	}
	return findDeadlock(ranks, names)
}

// mostHops is how many ranks of a cycle are told of.
const mostHops = 3

// hop is one rank of a deadlock, with the rank that it waits for.
type hop struct {
	rank, next *Rank
	wait       *Wait
}

// followWaits follows the waiting from a deadlocked rank, and returns the cycle in which it ends, or its last step to a finished rank.
func followWaits(r *Rank) (hops []hop) {
	seen := map[*Rank]int{}
	for !r.Finished {
		if i, again := seen[r]; again {
			return hops[i:]
		}
		wait := r.Calls[0].Cause()
		seen[r] = len(hops)
		hops = append(hops, hop{r, wait.Blocker(r), wait})
		r = hops[len(hops)-1].next
	}
	return hops[len(hops)-1:]
}

func (h hop) String() string {
	open, whom := h.rank.Calls[0], fmt.Sprint("rank ", h.next.Rank)
	if h.next == h.rank {
		whom = "itself"
	} else if h.wait.Peer == profile.PeerAny {
		whom = "any rank, such as " + whom
	}
	return fmt.Sprintf("waits in %s for %s", calls.At(h.rank.Process, open.Function, open.Site), whom)
}

func inCollectiveOn(r *Rank, comm uint64) bool {
	return slices.ContainsFunc(r.Calls[0].Needs, func(n profile.Need) bool { return n.Kind >= profile.All && r.Comms[n.Comm].ID == comm })
}

func (h hop) evidence(names calls.CommNames) string {
	n, open := h.wait.Need, h.rank.Calls[0]
	call := calls.At(h.rank.Process, n.Function, n.Site)
	calls.DescribeNeed(call, h.rank.Process, n, names)
	text := fmt.Sprintf("Rank %d has waited %s for %s (%s).", h.rank.Rank, human.Seconds(open.Elapsed.Seconds()), call, call.Details())
	switch {
	case n.Kind == profile.Receive && h.rank.Unreceived(h.next, n.Comm):
		text += fmt.Sprintf(" Rank %d has sent it a message there with another tag, or too few.", h.next.Rank)
	case n.Kind >= profile.All && !h.next.Finished && inCollectiveOn(h.next, h.rank.Comms[n.Comm].ID):
		other := currentCall(h.next, names)
		text += fmt.Sprintf(" Rank %d is in %s (%s) instead.", h.next.Rank, other, other.Details())
	case n.Kind >= profile.All && !h.next.Finished:
		text += fmt.Sprintf(" Rank %d has passed that collective by, or has yet to come to it.", h.next.Rank)
	}
	return text
}

func findDeadlock(ranks []*Rank, names calls.CommNames) []report.Finding {
	f := report.Finding{Kind: report.Deadlock}
	var hops []hop
	for _, r := range ranks {
		if r.Stuck && !r.Finished {
			f.Ranks = append(f.Ranks, int(r.Rank))
			if hops == nil {
				hops = followWaits(r)
			}
		}
	}
	if hops == nil {
		return nil
	}
	var steps []string
	for _, h := range hops[:min(len(hops), mostHops)] {
		steps = append(steps, h.String())
		f.Evidence = append(f.Evidence, h.evidence(names))
	}
	f.Message = fmt.Sprintf("Deadlock: rank %d %s", hops[0].rank.Rank, strings.Join(steps, ", which "))
	all := func(test func(profile.EventKind) bool) bool {
		return !slices.ContainsFunc(hops, func(h hop) bool { return !test(h.wait.Kind) })
	}
	f.Advice = "Let one of these ranks send before it receives, or use MPI_Sendrecv or non-blocking calls. Check too that peers, tags and communicators agree."
	switch {
	case hops[0].next.Finished:
		f.Message += ", which has finished and is in MPI_Finalize"
		f.Advice = fmt.Sprintf("Find out why rank %d leaves its part out: look for a branch on the rank, or a loop that ends earlier there.", hops[0].next.Rank)
	case all(func(kind profile.EventKind) bool { return kind == profile.Send }):
		f.Advice = "A large MPI_Send waits for its receive. Let one of these ranks receive first, or use MPI_Sendrecv or MPI_Isend."
	case !all(func(kind profile.EventKind) bool { return kind < profile.All }):
		f.Advice = "Every member of a communicator must call its collectives, in the same order and with the same root. `run --check` compares them."
	}
	if len(hops) > mostHops {
		f.Message += fmt.Sprintf(", and so on round %d ranks", len(hops))
	}
	f.Message += "."
	if len(f.Ranks) > len(hops) {
		f.Evidence = append(f.Evidence, fmt.Sprintf("In all, %s can never go on.", human.Ranks(f.Ranks)))
	}
	return []report.Finding{f}
}
