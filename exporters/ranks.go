package exporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// maxRankRows is how many ranks get a line each. A larger job is shown by its groups and its extremes.
const maxRankRows = 32

// byComputeTime returns the ranks by their compute time, the largest first.
func byComputeTime(ranks []report.Rank) []*report.Rank {
	list := make([]*report.Rank, len(ranks))
	for i := range ranks {
		list[i] = &ranks[i]
	}
	place := func(r *report.Rank) int { return *cmp.Or(r.Place, new(math.MaxInt)) }
	slices.SortStableFunc(list, func(a, b *report.Rank) int { return cmp.Compare(place(a), place(b)) })
	return list
}

func signed(seconds float64) string {
	if seconds < 0 {
		return "-" + human.Seconds(-seconds)
	}
	return "+" + human.Seconds(seconds)
}

func (p *page) groups(r *report.Report) {
	if len(r.Ranks) <= len(r.Groups) {
		return
	}
	heading := []string{"<Ranks alike", "count", "compute", "MPI", "waiting", "<mostly in"}
	table(p, heading, r.Groups, len(r.Groups), func(g report.Group) []string {
		mostly := g.Function
		if g.MPISeconds > g.ComputeSeconds {
			mostly = g.MPIFunction
		}
		return []string{
			human.Clip(human.List(g.Ranks), 22), human.Number(len(g.Ranks)), human.Seconds(g.ComputeSeconds), human.Seconds(g.MPISeconds),
			waited(r, g.WaitingSeconds), *cmp.Or(mostly, new("")),
		}
	})
}

// shownRanks returns the ranks that get a line each, the one with most compute time first.
func shownRanks(r *report.Report) []*report.Rank {
	const extremes = 4
	ranks := byComputeTime(r.Ranks)
	if n := len(ranks); n > maxRankRows {
		return slices.Concat(ranks[:extremes], ranks[n/2:n/2+1], ranks[n-extremes:])
	}
	return ranks
}

func (p *page) ranks(r *report.Report) {
	ranks := shownRanks(r)
	heading := []string{"Place", "rank", "<host", "compute", "from median", "MPI", "waiting", "memory", "<"}
	table(p, heading, ranks, len(ranks), func(r *report.Rank) []string {
		var unfinished string
		if j := slices.IndexFunc(r.Threads, func(t report.Thread) bool { return t.UnfinishedCall != "" }); j >= 0 {
			unfinished = "last seen in " + r.Threads[j].UnfinishedCall
		}
		return []string{
			human.Measured(r.Place, strconv.Itoa), strconv.Itoa(r.Rank), human.Clip(r.Host, 16),
			seconds(r.ComputeSeconds), human.Measured(r.FromMedianSeconds, signed),
			seconds(r.MPISeconds), human.Measured(r.Waiting, func(w report.Split) string { return estimate(w.Seconds, w.Estimated) }),
			human.Measured(r.PeakMemoryBytes, human.Bytes), unfinished,
		}
	})
	if len(ranks) < len(r.Ranks) {
		p.Line(faint, "These are the first, the middle and the last; --rank shows any other.")
	}
	if r.Job.Ranks > 1 {
		p.timeline(ranks)
	}
}

// threads lists the threads that did something.
func (p *page) threads(r *report.Report) {
	const limit, leastCPUSeconds = 32, 0.05
	total := func(a, b *uint64) string { return human.Measured(a, func(a uint64) string { return decimal(a + *b) }) }
	var rows [][]string
	for _, rank := range r.Ranks {
		for i, t := range rank.Threads {
			if t.MPICalls == 0 && len(t.Hotspots) == 0 && !t.Main && (t.CPUSeconds == nil || *t.CPUSeconds < leastCPUSeconds) {
				continue
			}
			name := fmt.Sprintf("%d.%d", rank.Rank, i)
			if t.Main {
				name += " main"
			} else if t.MPIHelper {
				name += " MPI's"
			}
			rows = append(rows, []string{
				name, seconds(t.CPUSeconds), ifComplete(r, human.Seconds(t.MPISeconds)), ifComplete(r, human.Number(t.MPICalls)),
				human.Clip(t.AllowedCPUs, 12), human.Measured(t.Migrations, decimal),
				total(t.VoluntarySwitches, t.InvoluntarySwitches), total(t.MinorFaults, t.MajorFaults),
			})
		}
	}
	p.Table([]string{"<Thread", "CPU", "MPI", "calls", "<may use", "migrations", "switches", "faults"}, firstOf(rows, limit))
	p.moreRows(len(rows) - limit)
}

// percentOfUsefulTime returns the way to write an efficiency that rests on the ranks' useful time.
func percentOfUsefulTime(r *report.Report) func(float64) string {
	if r.UsefulTimeIsEstimated() {
		return func(share float64) string { return "~" + human.Percent(share) }
	}
	return human.Percent
}

func (p *page) balance(r *report.Report) {
	ranksDiffer := len(r.Ranks) > 1 && r.Spread != nil
	if e := r.Efficiency; e != nil && (ranksDiffer || e.Threads != nil) {
		p.Gap()
		p.threadEfficiency(r)
	}
	if !ranksDiffer {
		return
	}
	if e := r.Efficiency; e != nil {
		percent := percentOfUsefulTime(r)
		p.Line(normal, fmt.Sprintf("Parallel efficiency %s = load balance %s x communication %s",
			percent(e.Parallel), percent(e.LoadBalance), percent(e.Communication)))
		if e.Transfer != nil && !p.brief() {
			p.Line(normal, "Communication "+percent(e.Communication)+" = "+communicationFactors(e))
		}
	}
	names := []string{"Compute", "MPI"}
	var rows [][]string
	for i, s := range []report.Range{r.Spread.ComputeSeconds, r.Spread.MPISeconds} {
		least, median, most := human.Seconds(s.Min), human.Seconds(s.Median), human.Seconds(s.Max)
		if p.brief() {
			p.Line(normal, fmt.Sprintf("%-8s %s (rank %d) to %s (rank %d), median %s", names[i]+":", least, s.MinRank, most, s.MaxRank, median))
		} else {
			rows = append(rows, []string{names[i], least, fmt.Sprintf("(rank %d)", s.MinRank), median, most, fmt.Sprintf("(rank %d)", s.MaxRank)})
		}
	}
	p.Table([]string{"<Per rank", "least", "<", "median", "most", "<"}, rows)
}

func communicationFactors(e *report.Efficiency) string {
	text := fmt.Sprintf("serialisation %s x transfer %s", human.Percent(*e.Serialisation), human.Percent(*e.Transfer))
	if e.Estimated {
		text += " (estimated)"
	}
	return text
}
