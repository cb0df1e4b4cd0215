package findings

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	// LateRank is the kind of finding that names a culprit.
	LateRank = "late-rank"
	// More culprits than this share one finding.
	mostLateFindings = 3
)

var causeWords = map[report.Cause]source.CauseWords{
	report.Computing: {Advice: "Spread this work more evenly over the ranks, or make the function faster. The MPI call is only where the others wait."},
	report.OffCPU: {
		Reason: "it is off the CPU (asleep or blocked)",
		Doing:  "asleep or blocked",
		Advice: "Look at what it sleeps or waits for before that call, and shorten that or share it among the ranks.",
	},
	report.NoCore: {
		Reason: "it has to share its core",
		Advice: "Give each rank a core of its own: check the launcher's binding, and what else runs on the host.",
	},
	report.UnknownCause: {Advice: "Spread the work before that call more evenly. A longer run with sampling on will name the function."},
}

// wordsFor knows the causes that samples can tell, and those of the sources.
func wordsFor(cause report.Cause, scope *source.Scope) source.CauseWords {
	for _, s := range scope.Sources {
		if words, known := s.Causes[cause]; known {
			return words
		}
	}
	return causeWords[cause]
}

func findLateRanks(r *report.Report, scope *source.Scope) (list []report.Finding) {
	var awaited, moving, steady []report.Culprit
	for _, c := range r.Culprits {
		switch {
		case c.StillAwaited:
			awaited = append(awaited, c)
		case c.Moving:
			moving = append(moving, c)
		default:
			steady = append(steady, c)
		}
	}
	if awaited != nil {
		list = append(list, stillAwaited(r, scope, awaited))
	}
	if len(moving) < 2 {
		moving, steady = nil, slices.DeleteFunc(slices.Clone(r.Culprits), func(c report.Culprit) bool { return c.StillAwaited })
	}
	if moving != nil {
		f := lateTogether(r, scope, moving, "are late by turns, although their totals are even")
		f.Advice = "Balance the work within each step, or let ranks run ahead with non-blocking calls, so that their delays overlap."
		list = append(list, f)
	}
	if len(steady) > mostLateFindings {
		return append(list, lateTogether(r, scope, steady, "take longer than the others"))
	}
	return append(list, lateOneByOne(r, scope, steady)...)
}

// lateOneByOne gives each of a few culprits a finding, unless they are late at the same time, so that mending one gains little.
func lateOneByOne(r *report.Report, scope *source.Scope, culprits []report.Culprit) (list []report.Finding) {
	var savings float64
	for _, c := range culprits {
		list = append(list, report.Finding{
			Kind: LateRank, Ranks: []int{c.Rank}, Evidence: lateEvidence(r, &c), Advice: adviceFor(&c, scope),
			Message: fmt.Sprintf("Rank %d %s, and costs the other ranks %s.%s",
				c.Rank, describeLateness(r, scope, &c), waitedWhere(c.WaitingCausedSeconds, c.Estimated, c.WaitedIn), describeCover(r, &c)),
			SavingSeconds: savingOfExcess(r, scope, []int{c.Rank}, 1),
		})
		savings += *list[len(list)-1].SavingSeconds
	}
	if len(culprits) < 2 {
		return list
	}
	together := lateTogether(r, scope, culprits, "are late at the same time")
	if savings >= *together.SavingSeconds/2 {
		return list
	}
	for _, c := range culprits[1:] {
		together.Evidence = append(together.Evidence, fmt.Sprintf("Rank %d %s.", c.Rank, describeLateness(r, scope, &c)))
	}
	together.Advice += " Mending only one of these ranks gains little."
	return []report.Finding{together}
}

// stillAwaited promises no saving: nobody knows how long the job would have gone on.
func stillAwaited(r *report.Report, scope *source.Scope, culprits []report.Culprit) report.Finding {
	f, first := report.Finding{Kind: LateRank}, &culprits[0]
	var caused float64
	for _, c := range culprits {
		f.Ranks = append(f.Ranks, c.Rank)
		caused += c.WaitingCausedSeconds
	}
	slices.Sort(f.Ranks)
	where := "above all in"
	if isCollective(first.LateFor.Name) {
		where = "which had not come to"
	}
	f.Message = fmt.Sprintf("The other ranks have waited %s in all for %s, %s %s.",
		formatSeconds(caused, first.Estimated), human.Ranks(f.Ranks), where, first.LateFor)
	if first.Cause != report.UnknownCause {
		f.Evidence = []string{fmt.Sprintf("Rank %d %s.", first.Rank, describeLateness(r, scope, first))}
	}
	f.Evidence = append(f.Evidence, extraEvidence(first)...)
	f.Advice = fmt.Sprintf("Look at where rank %d was last: it may be in a loop that does not end, or have far more work than the others.", first.Rank)
	return f
}

// isCollective reports whether the awaited rank would have made the same call as those that wait for it.
func isCollective(name string) bool {
	return slices.ContainsFunc(calls.All(), func(c calls.Call) bool { return "MPI_"+c.Name == name && c.Kind == calls.Collective })
}

func lateTogether(r *report.Report, scope *source.Scope, culprits []report.Culprit, how string) report.Finding {
	f, first := report.Finding{Kind: LateRank, Advice: adviceFor(&culprits[0], scope)}, &culprits[0]
	var caused, there float64
	for _, c := range culprits {
		f.Ranks = append(f.Ranks, c.Rank)
		caused += c.WaitingCausedSeconds
		for _, s := range c.WaitedIn {
			if len(first.WaitedIn) > 0 && s.String() == first.WaitedIn[0].String() {
				there += s.Seconds
			}
		}
	}
	sites := slices.Clone(first.WaitedIn)
	if len(sites) > 0 {
		sites[0].Seconds = there
	}
	slices.Sort(f.Ranks)
	if first.Function != nil {
		how += fmt.Sprintf(" (rank %d in %s)", first.Rank, *first.Function)
	}
	f.Message = fmt.Sprintf("%s %s, and cause waiting of %s.%s",
		Capitalise(human.Ranks(f.Ranks)), how, waitedWhere(caused, first.Estimated, sites), describeCover(r, first))
	f.Evidence = append([]string{fmt.Sprintf("Rank %d causes the most, %s: it %s.",
		first.Rank, formatSeconds(first.WaitingCausedSeconds, first.Estimated), describeLateness(r, scope, first))}, lateEvidence(r, first)...)
	f.SavingSeconds = savingOfExcess(r, scope, f.Ranks, 1)
	return f
}
