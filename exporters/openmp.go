package exporters

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// openMP writes the parallel regions, the time between them, and each rank's part in both.
func (p *page) openMP(r *report.Report) {
	o := r.OpenMP
	if o == nil {
		return
	}
	heading := []string{"<Parallel region", "threads", "calls", "time", "imbalance", "overhead"}
	table(p, heading, o.Regions, p.maxRows, func(g report.ParallelRegion) []string {
		name := g.Place()
		if g.Nested {
			name += ", nested"
		}
		return []string{
			name, strconv.Itoa(g.Threads), human.Number(g.Calls), human.Seconds(g.Seconds), human.Seconds(g.ImbalanceSeconds), estimate(g.OverheadSeconds, true),
		}
	})
	p.Paragraph(faint, "Wall times of the whole run, summed over ranks. Imbalance is what an even division of the work would save.")
	if o.Threads < 2 {
		return
	}
	p.Gap()
	p.Line(normal, fmt.Sprintf("Serial time, outside MPI and parallel regions: %s", human.Seconds(o.SerialSeconds)))
	for _, f := range firstOf(o.SerialFunctions, 5) {
		p.Line(normal, fmt.Sprintf("  %8s  in %s", estimate(f.Seconds, true), p.Shorten(f.Function, 16)))
	}
	ranks := slices.DeleteFunc(shownRanks(r), func(rank *report.Rank) bool { return rank.OpenMP == nil })
	if len(ranks) < 2 {
		return
	}
	heading = []string{"Rank", "threads", "parallel", "imbalance", "overhead", "serial", "<serial mostly in"}
	table(p, heading, ranks, len(ranks), func(rank *report.Rank) []string {
		own, mostly := rank.OpenMP, ""
		if len(own.SerialFunctions) > 0 {
			mostly = own.SerialFunctions[0].Function
		}
		return []string{
			strconv.Itoa(rank.Rank), strconv.Itoa(own.Threads), human.Seconds(own.ParallelSeconds), human.Seconds(own.ImbalanceSeconds),
			estimate(own.OverheadSeconds, true), human.Seconds(own.SerialSeconds), mostly,
		}
	})
}

// threadEfficiency writes the root of POP's tree for a job with OpenMP.
func (p *page) threadEfficiency(r *report.Report) {
	switch e := r.Efficiency; {
	case e == nil || e.Threads == nil:
	case len(r.Ranks) == 1:
		p.Line(normal, "Thread efficiency "+human.Percent(*e.Threads))
	default:
		percent := percentOfUsefulTime(r)
		p.Line(normal, fmt.Sprintf("Hybrid efficiency %s = parallel efficiency %s x thread efficiency %s",
			percent(*e.Hybrid), percent(e.Parallel), human.Percent(*e.Threads)))
	}
}
