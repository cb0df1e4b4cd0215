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

// Write writes a comparison in 80 columns.
func Write(w io.Writer, c *diff.Comparison, color bool) error {
	p := &page{color: color}
	p.lead(c)
	p.overview(c)
	p.setup(c.Setup)
	p.functions(c.Functions)
	p.gpu(c.GPU)
	p.hotspots(c.Hotspots)
	p.threads(c.Threads)
	p.sizes(c.Functions)
	p.gap()
	p.line(terminal.Normal, "* is significant. ? is beyond noise, but too small to matter to the run.")
	for _, note := range c.Notes {
		p.item(terminal.Normal, "Note: ", note.Message)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) lead(c *diff.Comparison) {
	const most = 6
	p.item(terminal.Bold, "", c.Conclusion)
	for i, s := range []diff.Side{c.A, c.B} {
		text := fmt.Sprintf("%s (%s, %s)", s.Result, s.Status, human.Count(s.Ranks, "rank"))
		if len(s.Runs) > 1 {
			text += fmt.Sprintf(", the median of %d runs", len(s.Runs))
		}
		p.item(terminal.Normal, "AB"[i:i+1]+": ", text)
	}
	if c.Gate != nil {
		p.item(terminal.Normal, "Gate: ", c.Gate.Message)
	}
	if len(c.Causes) > 0 {
		p.gap()
		p.line(terminal.Bold, "What differs, the likeliest explanation first")
	}
	for _, cause := range c.Causes[:min(len(c.Causes), most)] {
		p.item(terminal.Normal, "- ", cause.Message)
	}
	p.more(len(c.Causes)-most, "cause")
}

func (p *page) overview(c *diff.Comparison) {
	w := c.WallSeconds
	rows := [][]string{{"Wall time", seconds(w.A), seconds(w.B), ratio(w.Pair) + mark(w), seconds(w.Noise)}}
	add := func(name string, pair diff.Pair, write func(float64) string) {
		if pair.A != nil || pair.B != nil {
			rows = append(rows, []string{name, measured(pair.A, write), measured(pair.B, write), ratio(pair) + " "})
		}
	}
	add("Init", c.InitSeconds, human.Seconds)
	add("Finalize", c.FinalizeSeconds, human.Seconds)
	add("Parallel efficiency", c.Efficiency.Parallel, human.Percent)
	add("  load balance", c.Efficiency.LoadBalance, human.Percent)
	add("  communication", c.Efficiency.Communication, human.Percent)
	p.table([]string{"", "A", "B", "B/A ", "noise"}, rows)
	if s := c.Scaling; s != nil {
		p.item(terminal.Normal, "", fmt.Sprintf("Speed-up %.2fx. Scaling efficiency is %s for the same work in all (strong), "+
			"or %s for the same work on each rank (weak).", s.Speedup, human.Percent(s.StrongEfficiency), human.Percent(s.WeakEfficiency)))
	}
}

func (p *page) setup(list []diff.Setting) {
	const longest = 200
	p.gap()
	p.line(terminal.Bold, "Set-up")
	var same []string
	for _, s := range list {
		if s.Changed || (s.A == nil) != (s.B == nil) {
			p.item(terminal.Normal, fmt.Sprintf("%-15s A: ", s.Name), human.Shorten(measured(s.A, asIs), longest))
			p.item(terminal.Normal, fmt.Sprintf("%-15s B: ", ""), human.Shorten(measured(s.B, asIs), longest))
		} else if s.A != nil {
			same = append(same, s.Name)
		}
	}
	if same != nil {
		p.item(terminal.Normal, "The same: ", strings.Join(same, ", "))
	}
}

func callCells(name string, c diff.Calls) []string {
	each := c.SecondsPerCall
	return []string{
		name, measured(c.Count.A, short), measured(c.Count.B, short) + mark(c.Count),
		seconds(each.A), seconds(each.B), ratio(each.Pair) + mark(each),
	}
}

func (p *page) gpu(list []diff.GPUWork) {
	const most = 12
	var rows [][]string
	for _, w := range list[:min(len(list), most)] {
		rows = append(rows, []string{
			map[string]string{"copy": "copy "}[w.Kind] + human.Shorten(w.Name, 28), measured(w.Calls.A, short), measured(w.Calls.B, short),
			seconds(w.Seconds.A), seconds(w.Seconds.B), ratio(w.Seconds.Pair) + mark(w.Seconds),
		})
	}
	p.table([]string{"GPU kernel or copy", "calls A", "B", "time A", "B", "B/A "}, rows)
	p.more(len(list)-most, "row")
}

func (p *page) functions(list []diff.Function) {
	const most = 12
	var rows [][]string
	for _, f := range list[:min(len(list), most)] {
		rows = append(rows, append(callCells(f.Name, f.Calls), seconds(f.Seconds.A), seconds(f.Seconds.B)))
	}
	p.table([]string{"MPI function", "calls A", "B ", "each A", "B", "B/A ", "time A", "B"}, rows)
	p.more(len(list)-most, "function")
}

func (p *page) sizes(list []diff.Function) {
	const most = 4
	list = slices.DeleteFunc(slices.Clone(list), func(f diff.Function) bool { return len(f.Sizes) == 0 })
	for _, f := range list[:min(len(list), most)] {
		var rows [][]string
		for _, s := range f.Sizes {
			rows = append(rows, append(callCells("from "+human.PowerOfTwo(s.MinBytes), s.Calls), seconds(s.FastestSeconds.A), seconds(s.FastestSeconds.B)))
		}
		p.table([]string{f.Name, "count A", "B ", "each A", "B", "B/A ", "best A", "B"}, rows)
	}
	p.more(len(list)-most, "function")
}

func (p *page) hotspots(list []diff.Hotspot) {
	const most = 10
	shown := list[:min(len(list), most)]
	var rows [][]string
	for _, h := range shown {
		s := h.SelfSeconds
		rows = append(rows, []string{h.Function, seconds(s.A), seconds(s.B), ratio(s.Pair) + mark(s), seconds(s.Noise)})
	}
	p.table([]string{"Hotspot", "self A", "B", "B/A ", "noise"}, rows)
	p.more(len(list)-most, "hotspot")
	for _, h := range shown {
		if k := h.Kernel; k != nil && k.Changed {
			p.item(terminal.Normal, "", fmt.Sprintf("The kernel of %s went from (%s) to (%s).", human.Shorten(h.Function, 60), *k.A, *k.B))
		}
	}
}
