package analyze

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	lateRank = "late-rank"
	// More culprits than this share one finding.
	mostLateFindings = 3
)

var lateAdvice = map[report.Cause]string{
	report.Computing:    "Spread this work more evenly over the ranks, or make the function faster. The MPI call is only where the others wait.",
	report.OffCPU:       "Look for sleep, file I/O or a lock before that call, and shorten it or share it among the ranks.",
	report.NoCore:       "Give each rank a core of its own: check the launcher's binding, and what else runs on the host.",
	report.OnGPU:        "Spread the GPU's work more evenly over the ranks, or make it faster. Check too that the rank does not share its GPU.",
	report.UnknownCause: "Spread the work before that call more evenly. A longer run with sampling on will name the function.",
}

func findLateRanks(r *Report) (list []report.Finding) {
	moving := slices.DeleteFunc(slices.Clone(r.Culprits), func(c report.Culprit) bool { return !c.Moving })
	steady := slices.DeleteFunc(slices.Clone(r.Culprits), func(c report.Culprit) bool { return c.Moving })
	if len(moving) < 2 {
		moving, steady = nil, r.Culprits
	}
	if moving != nil {
		f := lateTogether(r, moving, "are late by turns, although their totals are even")
		f.Advice = "Balance the work within each step, or let ranks run ahead with non-blocking calls, so that their delays overlap."
		list = append(list, f)
	}
	if len(steady) > mostLateFindings {
		return append(list, lateTogether(r, steady, "take longer than the others"))
	}
	for _, c := range steady {
		list = append(list, report.Finding{
			Kind: lateRank, Ranks: []int{c.Rank}, Evidence: lateEvidence(r, &c), Advice: lateAdvice[c.Cause],
			Message: fmt.Sprintf("Rank %d %s, and costs the other ranks %s.",
				c.Rank, doing(r, &c), waitedWhere(c.WaitingCausedSeconds, c.Estimated, c.WaitedIn)),
			SavingSeconds: saving(r, c.WaitingCausedSeconds),
		})
	}
	return list
}

func lateTogether(r *Report, culprits []report.Culprit, how string) report.Finding {
	f, first := report.Finding{Kind: lateRank, Advice: lateAdvice[culprits[0].Cause]}, &culprits[0]
	var caused, there float64
	for _, c := range culprits {
		f.Ranks, caused = append(f.Ranks, c.Rank), caused+c.WaitingCausedSeconds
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
	if slices.Sort(f.Ranks); first.Function != nil {
		how += fmt.Sprintf(" (rank %d in %s)", first.Rank, human.Shorten(*first.Function, 48))
	}
	f.Message = fmt.Sprintf("%s %s, and cause waiting of %s.", capital(human.Ranks(f.Ranks)), how, waitedWhere(caused, first.Estimated, sites))
	f.Evidence = append([]string{fmt.Sprintf("Rank %d causes the most, %s: it %s.",
		first.Rank, about(first.WaitingCausedSeconds, first.Estimated), doing(r, first))}, lateEvidence(r, first)...)
	f.SavingSeconds = saving(r, caused)
	return f
}

// doing completes "Rank 5 ...".
func doing(r *Report, c *report.Culprit) string {
	rank := rankIn(r, c.Rank)
	switch {
	case c.Cause == report.OffCPU && *rank.FromMedianSeconds > 0 && !c.Moving:
		return fmt.Sprintf("is late because it is off the CPU (asleep or in I/O), %s more than the median", human.Seconds(*rank.FromMedianSeconds))
	case c.Cause == report.OffCPU:
		return "is late because it is off the CPU (asleep or in I/O)"
	case c.Cause == report.OnGPU && c.Function == nil:
		return "is late because it waits for its GPU"
	case c.Cause == report.NoCore:
		return "is late because it has to share its core"
	case c.Cause == report.UnknownCause && *rank.FromMedianSeconds > 0:
		return fmt.Sprintf("spends %s more outside MPI than the median", human.Seconds(*rank.FromMedianSeconds))
	case c.Cause == report.UnknownCause:
		return "is late for " + c.LateFor.String()
	}
	own, median, function := *c.FunctionSeconds, *c.MedianFunctionSeconds, human.Shorten(*c.Function, 48)
	if strings.HasPrefix(strings.TrimPrefix(function, "lib"), "python") && strings.Contains(function, "+0x") || strings.HasPrefix(function, "_PyEval_") {
		function = "the Python interpreter"
	}
	if c.Cause == report.OnGPU && strings.HasPrefix(function, "[") {
		function = "the GPU's " + strings.Trim(function, "[]")
	} else if c.Cause == report.OnGPU {
		function = "the GPU kernel " + function
	}
	switch {
	case own <= 1.1*median: // it is late only at times, or before the region
		return "is late because of " + function
	case median < own/100:
		return fmt.Sprintf("spends %s in %s, which most ranks hardly run", human.Seconds(own), function)
	}
	return fmt.Sprintf("spends %s in %s, %.1fx the median", human.Seconds(own), function, own/median)
}

// waitedWhere writes "48 s in MPI_Barrier at main.c:41".
func waitedWhere(seconds float64, estimated bool, sites []report.SiteShare) string {
	switch {
	case len(sites) == 0:
		return about(seconds, estimated)
	case sites[0].Seconds >= 0.95*seconds:
		return fmt.Sprintf("%s in %s", about(seconds, estimated), sites[0])
	}
	return fmt.Sprintf("%s, %s of that in %s", about(seconds, estimated), human.Percent(sites[0].Seconds/seconds), sites[0])
}

func lateEvidence(r *Report, c *report.Culprit) []string {
	list := []string{fmt.Sprintf("It comes late to %s.", c.LateFor)}
	if own, median := *rankIn(r, c.Rank).ComputeSeconds, r.Spread.ComputeSeconds.Median; own > 1.1*median {
		list[0] += fmt.Sprintf(" It is outside MPI for %s, against a median of %s.", human.Seconds(own), human.Seconds(median))
	}
	if len(c.CallPath) > 1 {
		var names []string
		for _, name := range c.CallPath[max(len(c.CallPath)-5, 0):] {
			names = append(names, human.Shorten(name, 32))
		}
		list = append(list, "The extra time is in "+strings.Join(names, " > ")+".")
	}
	if passed := c.WaitingCausedSeconds - c.DirectSeconds; passed > 0.05*c.WaitingCausedSeconds {
		list = append(list, fmt.Sprintf("Ranks wait %s for it, and %s more for ranks that it has made late.",
			about(c.DirectSeconds, c.Estimated), about(passed, c.Estimated)))
	}
	if c.Estimated {
		list = append(list, "The waiting is an estimate, scaled up from a sample of the calls.")
	}
	return list
}
