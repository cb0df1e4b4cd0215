// Package difftext writes a comparison for a terminal. It decides nothing.
package difftext

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

type page struct{ terminal.Page }

// more says how many rows a table left out.
func (p *page) more(n int, noun string) {
	if n > 0 {
		p.Line(terminal.Normal, fmt.Sprintf("and %s, which --format json lists", human.Count(n, "more "+noun)))
	}
}

// table writes a row for each of the first items, and counts the others by their noun.
func table[T any](p *page, heading []string, items []T, limit int, noun string, row func(T) []string) {
	p.Table(heading, terminal.Rows(items, limit, row))
	p.more(len(items)-limit, noun)
}

// Write writes a comparison, for a page of so many columns. A new source of data adds one line here.
func Write(w io.Writer, c *diff.Comparison, color bool, columns int) error {
	p := &page{terminal.Page{Color: color, Columns: columns, Fit: true}}
	p.conclusion(c)
	p.overview(c)
	p.setup(c.Setup)
	p.functions(c.Functions)
	p.gpu(c.GPU)
	p.hotspots(c.Hotspots)
	p.states(c)
	p.files(c)
	p.threads(c.Threads)
	p.sizes(c.Functions)
	p.Gap()
	p.Line(terminal.Normal, "* is significant. ? is beyond noise, but too small to matter to the run.")
	for _, note := range c.Notes {
		p.Item(terminal.Normal, "Note: ", note.Message)
	}
	return p.Print(w)
}

func (p *page) conclusion(c *diff.Comparison) {
	const limit = 6
	p.Paragraph(terminal.Bold, c.Conclusion)
	for i, s := range []diff.Side{c.A, c.B} {
		text := fmt.Sprintf("%s (%s, %s)", s.Result, s.Status, human.Count(s.Ranks, "rank"))
		if len(s.Runs) > 1 {
			text += fmt.Sprintf(", the median of %d runs", len(s.Runs))
		}
		p.Item(terminal.Normal, "AB"[i:i+1]+": ", text)
	}
	if c.Gate != nil {
		p.Item(terminal.Normal, "Gate: ", c.Gate.Message)
	}
	if len(c.Causes) > 0 {
		p.Gap()
		p.Line(terminal.Bold, "What differs, the likeliest explanation first")
	}
	for _, cause := range c.Causes[:min(len(c.Causes), limit)] {
		p.Item(terminal.Normal, "- ", cause.Message)
	}
	p.more(len(c.Causes)-limit, "cause")
}

func (p *page) overview(c *diff.Comparison) {
	rows := [][]string{changeCells("Wall time", c.WallSeconds)}
	add := func(name string, pair diff.Pair, write func(float64) string) {
		if pair.A != nil || pair.B != nil {
			rows = append(rows, []string{name, human.Measured(pair.A, write), human.Measured(pair.B, write), ratio(pair) + " "})
		}
	}
	add("Init", c.InitSeconds, human.Seconds)
	add("Finalize", c.FinalizeSeconds, human.Seconds)
	add("Parallel efficiency", c.Efficiency.Parallel, human.Percent)
	add("  load balance", c.Efficiency.LoadBalance, human.Percent)
	add("  communication", c.Efficiency.Communication, human.Percent)
	add("Thread efficiency", c.Efficiency.Threads, human.Percent)
	p.Table([]string{"<", "A", "B", "B/A ", "noise"}, rows)
	if s := c.Scaling; s != nil {
		p.Paragraph(terminal.Normal, fmt.Sprintf("Speed-up %.2fx. Scaling efficiency is %s for the same work in all (strong), "+
			"or %s for the same work on each rank (weak).", s.Speedup, human.Percent(s.StrongEfficiency), human.Percent(s.WeakEfficiency)))
	}
}

func (p *page) setup(list []diff.Setting) {
	const longest, nameColumns = 200, 15
	p.Gap()
	p.Line(terminal.Bold, "Set-up")
	var same []string
	for _, s := range list {
		if s.Changed || (s.A == nil) != (s.B == nil) {
			if human.Width(s.Name) > nameColumns {
				p.Paragraph(terminal.Normal, s.Name)
				s.Name = ""
			}
			p.Item(terminal.Normal, fmt.Sprintf("%-*s A: ", nameColumns, s.Name), human.Shorten(human.Measured(s.A, asIs), longest))
			p.Item(terminal.Normal, fmt.Sprintf("%-*s B: ", nameColumns, ""), human.Shorten(human.Measured(s.B, asIs), longest))
		} else if s.A != nil {
			same = append(same, s.Name)
		}
	}
	if same != nil {
		p.Item(terminal.Normal, "The same: ", strings.Join(same, ", "))
	}
}

// callCells ends its row with the times in last.
func callCells(name string, c diff.Calls, last diff.Pair) []string {
	each := c.SecondsPerCall
	return []string{
		name, human.Measured(c.Count.A, shortCount), human.Measured(c.Count.B, shortCount) + mark(c.Count),
		seconds(each.A), seconds(each.B), markedRatio(each), seconds(last.A), seconds(last.B),
	}
}

func (p *page) functions(list []diff.Function) {
	heading := []string{"<MPI function", "calls A", "B ", "each A", "B", "B/A ", "time A", "B"}
	table(p, heading, list, 12, "function", func(f diff.Function) []string { return callCells(f.Name, f.Calls, f.Seconds) })
}

func (p *page) sizes(list []diff.Function) {
	const limit = 4
	list = slices.DeleteFunc(slices.Clone(list), func(f diff.Function) bool { return len(f.Sizes) == 0 })
	for _, f := range list[:min(len(list), limit)] {
		heading := []string{"<" + f.Name, "count A", "B ", "each A", "B", "B/A ", "best A", "B"}
		table(p, heading, f.Sizes, len(f.Sizes), "size", func(s diff.Size) []string {
			return callCells("from "+human.PowerOfTwo(s.MinBytes), s.Calls, s.FastestSeconds)
		})
	}
	p.more(len(list)-limit, "function")
}

func (p *page) hotspots(list []diff.Hotspot) {
	const limit = 10
	table(p, []string{"<Hotspot", "self A", "B", "B/A ", "noise"}, list, limit, "hotspot", func(h diff.Hotspot) []string {
		return changeCells(h.Function, h.SelfSeconds)
	})
	for _, h := range list[:min(len(list), limit)] {
		if k := h.Kernel; k != nil && k.Changed {
			p.Paragraph(terminal.Normal, fmt.Sprintf("The kernel of %s went from (%s) to (%s).", h.Function, *k.A, *k.B))
		}
	}
}
