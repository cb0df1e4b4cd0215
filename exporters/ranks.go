package exporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// mostRanks is how many ranks get a line each. A larger job is shown by its groups and its extremes.
const mostRanks = 32

// inOrder returns the ranks by their compute time, the largest first.
func inOrder(ranks []report.Rank) []*report.Rank {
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

func (p *page) groups(r *analyze.Report) {
	if len(r.Ranks) <= len(r.Groups) {
		return
	}
	heading := []string{"<Ranks alike", "count", "compute", "MPI", "waiting", "<mostly in"}
	p.show(heading, len(r.Groups), len(r.Groups), func(i int) []string {
		g := &r.Groups[i]
		mostly := g.Function
		if g.MPISeconds > g.ComputeSeconds {
			mostly = g.MPIFunction
		}
		return []string{
			clip(human.List(g.Ranks), 22), human.Number(len(g.Ranks)), human.Seconds(g.ComputeSeconds), human.Seconds(g.MPISeconds),
			waited(r, g.WaitingSeconds),
			human.Shorten(*cmp.Or(mostly, new("")), 20),
		}
	})
}

func (p *page) ranks(r *analyze.Report) {
	const extremes = 4
	p.groups(r)
	ranks := inOrder(r.Ranks)
	if n := len(ranks); n > mostRanks {
		ranks = slices.Concat(ranks[:extremes], ranks[n/2:n/2+1], ranks[n-extremes:])
	}
	heading := []string{"Place", "rank", "<host", "compute", "from median", "MPI", "waiting", "memory", "<"}
	p.show(heading, len(ranks), len(ranks), func(i int) []string {
		r := ranks[i]
		var unfinished string
		if j := slices.IndexFunc(r.Threads, func(t report.Thread) bool { return t.UnfinishedCall != "" }); j >= 0 {
			unfinished = "last seen in " + r.Threads[j].UnfinishedCall
		}
		return []string{
			measured(r.Place, strconv.Itoa, "n/a"), strconv.Itoa(r.Rank), clip(r.Host, 16),
			measured(r.ComputeSeconds, human.Seconds, "n/a"), measured(r.FromMedianSeconds, signed, "n/a"),
			measured(r.MPISeconds, human.Seconds, "n/a"),
			measured(r.Waiting, func(w report.Split) string { return estimate(w.Seconds, w.Estimated) }, "n/a"),
			measured(r.PeakMemoryBytes, human.Bytes, "n/a"), unfinished,
		}
	})
	if len(ranks) < len(r.Ranks) {
		p.line(faint, "These are the first, the middle and the last; --rank shows any other.")
	}
	if r.Job.Ranks > 1 {
		p.timeline(ranks)
	}
}

// threads lists the threads that did something.
func (p *page) threads(report *analyze.Report) {
	var rows [][]string
	for _, r := range report.Ranks {
		for i, t := range r.Threads {
			if t.MPICalls == 0 && len(t.Hotspots) == 0 && !t.Main && (t.CPUSeconds == nil || *t.CPUSeconds < 0.05) {
				continue
			}
			name := fmt.Sprintf("%d.%d", r.Rank, i)
			if t.Main {
				name += " main"
			} else if t.MPIHelper {
				name += " MPI's"
			}
			both := func(a, b *uint64) string {
				return measured(a, func(a uint64) string { return strconv.FormatUint(a+*b, 10) }, "n/a")
			}
			rows = append(rows, []string{
				name, measured(t.CPUSeconds, human.Seconds, "n/a"),
				ifComplete(report, human.Seconds(t.MPISeconds)), ifComplete(report, human.Number(t.MPICalls)),
				clip(t.AllowedCPUs, 12), both(t.Migrations, new(uint64)), both(t.VoluntarySwitches, t.InvoluntarySwitches),
				both(t.MinorFaults, t.MajorFaults),
			})
		}
	}
	heading := strings.Split("<Thread,CPU,MPI,calls,<may use,migrations,switches,faults", ",")
	p.show(heading, len(rows), 32, func(i int) []string { return rows[i] })
}
