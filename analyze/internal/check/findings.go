package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/calls"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the Check of the report, and gives a finding for each mismatch.
var Source = source.Source{Mistakes: findMismatches, Notes: checkNotes}

// mostMismatches is how many pairs of call sites get a finding.
const mostMismatches = 50

var operations = []string{
	"MPI_MAX", "MPI_MIN", "MPI_SUM", "MPI_PROD", "MPI_LAND", "MPI_BAND", "MPI_LOR", "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC",
}

var typeAdvice = map[Kind]string{
	Type:       "Give the datatype of the buffer's elements on both sides. MPI copies the bits, and converts nothing.",
	Truncation: "Receive at least as many as are sent. MPI_Probe and MPI_Get_count tell how many that is.",
}

func operationOf(c Call) string {
	if c.Op >= 1 && c.Op <= len(operations) {
		return operations[c.Op-1]
	}
	return "an operation of its own"
}

func siteOfCall(c Call) string {
	if c.Argument == nil {
		return ""
	}
	return calls.At(c.Process, c.Function, c.Site).String()
}

// worldRanks maps the ranks of the communicator of a call to world ranks.
func worldRanks(job *profile.Job, c Call) map[int]int {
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

func describeRoots(m Mismatch, job *profile.Job, comm string) report.Finding {
	f := report.Finding{Kind: report.RootMismatch, Advice: "Give the same root on every member, as a rank in that communicator. MPI_Group_translate_ranks finds it from a world rank."}
	worldOf, sides := worldRanks(job, m.A), []Call{m.A, m.B}
	names := func(c Call) string {
		whom := "no such rank"
		if world, ok := worldOf[c.Tag]; ok {
			whom = fmt.Sprint("world rank ", world)
		}
		return fmt.Sprintf("rank %d names root %d (%s) in %s", c.Rank, c.Tag, whom, siteOfCall(c))
	}
	f.Message = fmt.Sprintf("On %s, %s", comm, names(m.A))
	if m.Kind == Root {
		f.Message += ", but " + names(m.B)
	} else {
		sides = sides[:1]
	}
	f.Message += "."
	for i, c := range sides {
		f.Evidence = append(f.Evidence, fmt.Sprintf("World rank %d is rank %d of the %d in that communicator.", c.Rank, c.Comms[c.Comm].LocalRank, c.Comms[c.Comm].Size))
		for local, world := range worldOf {
			if world == c.Tag && local != c.Tag && (len(sides) == 1 || local == sides[1-i].Tag) && len(f.Evidence) <= len(sides) {
				f.Message += fmt.Sprintf(" Rank %d seems to give the world rank %d where the communicator's rank %d is meant.", c.Rank, world, local)
			}
		}
	}
	return f
}

func describeMismatch(m Mismatch, job *profile.Job, names calls.CommNames) report.Finding {
	a, b, comm := m.A, m.B, names.Of(m.A.Process, m.A.Comm)
	both := func(verb string, value func(Call) string) string {
		return fmt.Sprintf("On %s, rank %d %s %s in %s, but rank %d %s %s in %s.", comm, a.Rank, verb, value(a), siteOfCall(a), b.Rank, verb, value(b), siteOfCall(b))
	}
	data := func(c Call) string { return c.Data.String() }
	f := report.Finding{Kind: report.CollectiveMismatch, Advice: "Every member must call the same collectives in the same order, with the same amount of data and the same operation."}
	switch m.Kind {
	case Root, NoSuchRoot:
		return describeRoots(m, job, comm)
	case Function:
		f.Message = fmt.Sprintf("On %s, rank %d calls %s where rank %d calls %s.", comm, a.Rank, siteOfCall(a), b.Rank, siteOfCall(b))
	case Absent:
		f.Message = fmt.Sprintf("On %s, rank %d calls %s, but rank %d goes on to MPI_Finalize without it.", comm, a.Rank, siteOfCall(a), b.Rank)
	case Operation:
		f.Message = both("uses", operationOf)
	case Unreceived:
		return report.Finding{
			Kind: report.UnreceivedMessage, Advice: "Receive it, or do not send it. Check that the receiver uses the same tag and communicator.",
			Message: fmt.Sprintf("Rank %d sends %s with tag %d on %s in %s, which rank %d never receives.", a.Rank, a.Data, a.Tag, comm, siteOfCall(a), b.Rank),
		}
	case Type, Truncation, Count:
		f.Message = both("has", data)
		if a.Part != profile.Meets {
			takes := "expects"
			if m.Kind == Truncation {
				takes = "has room for only"
			}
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
func findMismatches(r *report.Report, scope *source.Scope) (list []report.Finding) {
	if r.Unseen != nil { // calls are paired by their order, which unseen ones put out of step
		return nil
	}
	job := scope.View.Whole
	result := compareArguments(job)
	if result == nil {
		return nil
	}
	names := calls.CommNamesOf(r)
	r.Check = &report.Check{Operations: result.Operations, Checked: result.Checked}
	if result.Operations > 0 {
		r.Check.Share = new(float64(result.Checked) / float64(result.Operations))
	}
	index, times := map[string]int{}, map[int]uint64{}
	add := func(key string, n uint64, describe func() report.Finding, ranks ...*profile.Process) {
		i, known := index[key]
		if !known && len(list) >= mostMismatches {
			return
		} else if !known {
			i = len(list)
			index[key] = i
			list = append(list, describe())
		}
		times[i] += n
		list[i].Ranks = append(list[i].Ranks, view.RankNumbers(ranks, func(p *profile.Process) bool { return p != nil })...)
	}
	// Mismatches between two calls come before the kinds from Absent on, which are often their consequences.
	slices.SortStableFunc(result.Mismatches, func(a, b Mismatch) int { return cmp.Compare(a.Kind/Absent, b.Kind/Absent) })
	for _, m := range result.Mismatches {
		add(fmt.Sprint(m.Kind, siteOfCall(m.A), siteOfCall(m.B)), m.Times, func() report.Finding { return describeMismatch(m, job, names) }, m.A.Process, m.B.Process)
	}
	for _, p := range job.Ranks {
		for _, n := range cmp.Or(p.Check, &profile.Check{}).Leaked {
			call := calls.At(p, n.Function, n.Site)
			add(call.String(), 1, func() report.Finding {
				calls.DescribeNeed(call, p, n, names)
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
		often := human.Count(times[i], "time")
		if times[i] == 1 {
			often = "once"
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("It happens %s, on %s.", often, human.Ranks(f.Ranks)))
	}
	return list
}

func checkNotes(r *report.Report, scope *source.Scope) (notes source.Notes) {
	notes.AddFor(scope.Ranks, "check-stopped", func(p *profile.Process) bool { return r.Check != nil && p.Check != nil && p.Check.Stopped },
		"The check covers only the earlier calls of %s, which had no room for more or made a call that cannot be followed. "+
			"To check later ones, run fewer steps before them.")
	return notes
}
