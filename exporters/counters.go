package exporters

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// counted is a function or a rank with its counts.
type counted struct {
	name    string
	counts  map[string]uint64
	metrics *report.Metrics
}

// counters writes the metrics and counts of the first hotspots, and of the ranks.
func (p *page) counters(r *report.Report) {
	var functions, ranks []counted
	all := map[string]uint64{}
	for _, h := range r.Hotspots {
		if h.Counters != nil && h.Samples > 0 {
			functions = append(functions, counted{h.Function, h.Counters, h.Metrics})
		}
	}
	for _, rank := range r.Ranks {
		ranks = append(ranks, counted{strconv.Itoa(rank.Rank), rank.Counters, rank.Metrics})
		for name, count := range rank.Counters {
			all[name] += count
		}
	}
	if len(all) == 0 {
		return
	}
	p.metrics("Hotspot (counted)", functions, 10)
	p.metrics("Rank, with MPI", ranks, 16)
	p.counts(append([]counted{{name: "all ranks", counts: all}}, firstOf(functions, 3)...))
	p.Paragraph(faint, "Counts are of user mode; clocks are in nanoseconds, and their totals include the kernel. A function's are estimates; the ranks' include MPI.")
	for _, set := range r.Counting.Sets {
		p.eventSet(set, len(r.Counting.Sets) > 1)
	}
}

func (p *page) metrics(title string, list []counted, limit int) {
	list = slices.DeleteFunc(slices.Clone(list), func(c counted) bool { return c.metrics == nil })
	heading := []string{"<" + title, "IPC", "GFLOP/s", "vector", "memory-bound", "GB/s", "FLOP/B"}
	table(p, heading, list, limit, func(c counted) []string {
		m := c.metrics
		return []string{
			c.name, human.Measured(m.IPC, sixColumns), human.Measured(m.GFlops, sixColumns),
			human.Measured(m.VectorShare, human.Percent), human.Measured(m.MemoryBoundShare, human.Percent),
			human.Measured(m.BytesPerSecond, func(b float64) string { return sixColumns(b / 1e9) }), human.Measured(m.ArithmeticIntensity, sixColumns),
		}
	})
}

// counts has a row for each event of the first column.
func (p *page) counts(columns []counted) {
	names := slices.Sorted(maps.Keys(columns[0].counts))
	heading := []string{"<Event"}
	nameWidth := 5
	for _, name := range names {
		nameWidth = min(max(nameWidth, human.Width(name)), 40)
	}
	columns = columns[:min(len(columns), max(p.Width()-nameWidth, 13)/13)]
	for _, c := range columns {
		heading = append(heading, p.Shorten(c.name, p.Width()-max((p.Width()-nameWidth)/len(columns)-2, 10)))
	}
	table(p, heading, names, 48, func(name string) []string {
		row := []string{human.Clip(name, nameWidth)}
		for _, c := range columns {
			cell := "n/a"
			if count, ok := c.counts[name]; ok {
				cell = magnitude(count)
			}
			row = append(row, cell)
		}
		return row
	})
}

func (p *page) eventSet(set report.EventSet, several bool) {
	text := "No hardware events"
	if set.Name != nil {
		text = fmt.Sprintf("The %s set of events", *set.Name)
	}
	if several {
		text += " on " + human.Ranks(set.Ranks)
	}
	if set.Name == nil {
		text += ": " + set.Unavailable
	}
	least := 1.0
	for _, e := range set.Events {
		if e.RunningShare != nil {
			least = min(least, *e.RunningShare)
		}
	}
	if least < 0.99 {
		text += fmt.Sprintf("; they took turns, and are scaled from as little as %s of the time", human.Percent(least))
	}
	p.Paragraph(faint, text+".")
	for _, e := range set.Events {
		if e.Unavailable != "" && !e.Requested { // a note tells of the others
			p.Item(faint, "  ", fmt.Sprintf("No %s: %s.", human.Clip(e.Name, 60), e.Unavailable))
		}
	}
}

// sixColumns writes three digits or so, in at most 6 columns.
func sixColumns(x float64) string {
	if x >= 99999.5 {
		return ">99999"
	}
	return human.ThreeDigits(x)
}

// magnitude writes a count in full, or from a million on as "1.23 G".
func magnitude(n uint64) string {
	if n < 1e6 {
		return human.Number(n)
	}
	x, prefix := human.Scaled(float64(n))
	return human.ThreeDigits(x) + " " + prefix
}
