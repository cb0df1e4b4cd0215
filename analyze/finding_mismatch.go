package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/mismatch"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// mostMismatches is how many pairs of call sites get a finding.
const mostMismatches = 50

var operations = []string{
	"MPI_MAX", "MPI_MIN", "MPI_SUM", "MPI_PROD", "MPI_LAND", "MPI_BAND", "MPI_LOR", "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC",
}

var typeAdvice = map[mismatch.Kind]string{
	mismatch.Type:       "Give the datatype of the buffer's elements on both sides. MPI copies the bits, and converts nothing.",
	mismatch.Truncation: "Receive at least as many as are sent. MPI_Probe and MPI_Get_count tell how many that is.",
}

func operationOf(c mismatch.Call) string {
	if c.Op >= 1 && c.Op <= len(operations) {
		return operations[c.Op-1]
	}
	return "an operation of its own"
}

func siteOfCall(c mismatch.Call) string {
	if c.Argument == nil {
		return ""
	}
	return callAt(c.Process, c.Function, c.Site).String()
}

// seats maps the ranks of the communicator of a call to world ranks.
func seats(job *profile.Job, c mismatch.Call) map[int]int {
	worldOf := map[int]int{}
	for _, p := range job.Ranks {
		for _, comm := range p.Comms {
			if comm.ID == c.Comms[c.Comm].ID {
				worldOf[comm.LocalRank] = int(p.Rank)
			}
		}
	}
	return worldOf
}

func describeRoots(m mismatch.Mismatch, job *profile.Job, comm string) report.Finding {
	f := report.Finding{Kind: report.RootMismatch, Advice: "Give the same root on every member, as a rank in that communicator. MPI_Group_translate_ranks finds it from a world rank."}
	worldOf, calls := seats(job, m.A), []mismatch.Call{m.A, m.B}
	names := func(c mismatch.Call) string {
		whom := "no such rank"
		if world, ok := worldOf[c.Tag]; ok {
			whom = fmt.Sprint("world rank ", world)
		}
		return fmt.Sprintf("rank %d names root %d (%s) in %s", c.Rank, c.Tag, whom, siteOfCall(c))
	}
	if f.Message = fmt.Sprintf("On %s, %s", comm, names(m.A)); m.Kind == mismatch.Root {
		f.Message += ", but " + names(m.B)
	} else {
		calls = calls[:1]
	}
	f.Message += "."
	for i, c := range calls {
		f.Evidence = append(f.Evidence, fmt.Sprintf("World rank %d is rank %d of the %d in that communicator.", c.Rank, c.Comms[c.Comm].LocalRank, c.Comms[c.Comm].Size))
		for local, world := range worldOf {
			if world == c.Tag && local != c.Tag && (len(calls) == 1 || local == calls[1-i].Tag) && len(f.Evidence) <= len(calls) {
				f.Message += fmt.Sprintf(" Rank %d seems to give the world rank %d where the communicator's rank %d is meant.", c.Rank, world, local)
			}
		}
	}
	return f
}

func describeMismatch(m mismatch.Mismatch, job *profile.Job, names commNames) report.Finding {
	a, b, comm := m.A, m.B, human.Shorten(names.of(m.A.Process, m.A.Comm), 40)
	both := func(verb string, value func(mismatch.Call) string) string {
		return fmt.Sprintf("On %s, rank %d %s %s in %s, but rank %d %s %s in %s.", comm, a.Rank, verb, value(a), siteOfCall(a), b.Rank, verb, value(b), siteOfCall(b))
	}
	data := func(c mismatch.Call) string { return c.Data.String() }
	f := report.Finding{Kind: report.CollectiveMismatch, Advice: "Every member must call the same collectives in the same order, with the same amount of data and the same operation."}
	switch m.Kind {
	case mismatch.Root, mismatch.NoSuchRoot:
		return describeRoots(m, job, comm)
	case mismatch.Function:
		f.Message = fmt.Sprintf("On %s, rank %d calls %s where rank %d calls %s.", comm, a.Rank, siteOfCall(a), b.Rank, siteOfCall(b))
	case mismatch.Absent:
		f.Message = fmt.Sprintf("On %s, rank %d calls %s, but rank %d goes on to MPI_Finalize without it.", comm, a.Rank, siteOfCall(a), b.Rank)
	case mismatch.Operation:
		f.Message = both("uses", operationOf)
	case mismatch.Unreceived:
		return report.Finding{
			Kind: report.UnreceivedMessage, Advice: "Receive it, or do not send it. Check that the receiver uses the same tag and communicator.",
			Message: fmt.Sprintf("Rank %d sends %s with tag %d on %s in %s, which rank %d never receives.", a.Rank, a.Data, a.Tag, comm, siteOfCall(a), b.Rank),
		}
	case mismatch.Type, mismatch.Truncation, mismatch.Count:
		if f.Message = both("has", data); a.Part != profile.Meets {
			takes := map[bool]string{true: "has room for only", false: "expects"}[m.Kind == mismatch.Truncation]
			f.Message = fmt.Sprintf("Rank %d sends %s in %s, but rank %d %s %s in %s.", a.Rank, a.Data, siteOfCall(a), b.Rank, takes, b.Data, siteOfCall(b))
		}
		if a.Part == profile.Sends {
			f.Evidence = []string{fmt.Sprintf("The message has tag %d on %s.", a.Tag, comm)}
		}
		if advice := typeAdvice[m.Kind]; advice != "" {
			f.Kind, f.Advice = report.TypeMismatch, advice
		}
	}
	return f
}

// findMismatches gives one finding for each kind of mistake and pair of call sites, and fills in r.Check.
func findMismatches(r *Report, job *profile.Job, names commNames) (list []report.Finding) {
	result := mismatch.Find(job)
	if result == nil {
		return nil
	}
	if r.Check = (&report.Check{Operations: result.Operations, Checked: result.Checked}); result.Operations > 0 {
		r.Check.Share = new(float64(result.Checked) / float64(result.Operations))
	}
	index, times := map[string]int{}, map[int]uint64{}
	add := func(key string, n uint64, describe func() report.Finding, ranks ...*profile.Process) {
		i, known := index[key]
		if !known && len(list) >= mostMismatches {
			return
		} else if !known {
			i, index[key], list = len(list), len(list), append(list, describe())
		}
		times[i] += n
		list[i].Ranks = append(list[i].Ranks, ranksOf(ranks, func(p *profile.Process) bool { return p != nil })...)
	}
	slices.SortStableFunc(result.Mismatches, func(a, b mismatch.Mismatch) int { return cmp.Compare(a.Kind/mismatch.Absent, b.Kind/mismatch.Absent) })
	for _, m := range result.Mismatches {
		add(fmt.Sprint(m.Kind, siteOfCall(m.A), siteOfCall(m.B)), m.Times, func() report.Finding { return describeMismatch(m, job, names) }, m.A.Process, m.B.Process)
	}
	for _, p := range job.Ranks {
		for _, n := range cmp.Or(p.Check, &profile.Check{}).Leaked {
			call := callAt(p, n.Function, n.Site)
			add(call.String(), 1, func() report.Finding {
				describeNeed(call, p, n, names)
				return report.Finding{
					Kind: report.IncompleteRequest, Advice: "Complete it with MPI_Wait or MPI_Test before MPI_Finalize. Until then, its buffer is not the program's to use.",
					Message: fmt.Sprintf("Rank %d never completes the request of %s (%s).", p.Rank, call, cmp.Or(call.Details(), "no peer")),
				}
			}, p)
		}
	}
	for i := range list {
		f := &list[i]
		slices.Sort(f.Ranks)
		f.Ranks = slices.Compact(f.Ranks)
		f.Evidence = append(f.Evidence, fmt.Sprintf("It happens %s, on %s.", map[bool]string{true: "once", false: human.Count(times[i], "time")}[times[i] == 1], human.Ranks(f.Ranks)))
	}
	return list
}

func checkNotes(r *Report, ranks []*profile.Process) []report.Note {
	stopped := ranksOf(ranks, func(p *profile.Process) bool { return p.Check != nil && p.Check.Stopped })
	if stopped == nil || r.Check == nil {
		return nil
	}
	return []report.Note{{Kind: "check-stopped", Message: fmt.Sprintf("The check covers only the earlier calls of %s, which had no room for more or made a call that cannot be followed. "+
		"To check later ones, run fewer steps before them.", human.Ranks(stopped))}}
}
