package difftext

import (
	"path"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

// pairCells marks the times with ~ if they are estimates.
func pairCells(name string, p diff.Pair, estimated bool) []string {
	write := func(s float64) string {
		if estimated && s > 0 {
			return "~" + human.Seconds(s)
		}
		return human.Seconds(s)
	}
	return []string{name, human.Measured(p.A, write), human.Measured(p.B, write), ratio(p) + " "}
}

// worthRows leaves out the items whose time is trivial in both runs.
func worthRows[T any](c *diff.Comparison, items []T, secondsOf func(T) diff.Pair) []T {
	const leastShare = 0.005
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return secondsOf(item).Larger() <= leastShare*c.WallSeconds.Larger() })
}

func (p *page) states(c *diff.Comparison) {
	const limit = 8
	s := c.States
	if s == nil {
		return
	}
	times := worthRows(c, s.Time, func(t diff.StateTime) diff.Pair { return t.Seconds })
	table(p, []string{"<Threads' time by state", "A", "B", "B/A "}, times, len(times), "state", func(t diff.StateTime) []string {
		return pairCells(t.Label, t.Seconds, t.Estimated)
	})
	rows := terminal.Rows(s.Regions, limit, func(r diff.ParallelRegion) []string {
		return append(pairCells(r.Place, r.Seconds, false), seconds(r.ImbalanceSeconds.A), seconds(r.ImbalanceSeconds.B))
	})
	if s.SerialSeconds.A != nil || s.SerialSeconds.B != nil {
		rows = append(rows, pairCells("[serial]", s.SerialSeconds, false))
	}
	p.Table([]string{"<Parallel region", "time A", "B", "B/A ", "imbalance A", "B"}, rows)
	p.more(len(s.Regions)-limit, "region")

	waits := worthRows(c, s.Waits, func(w diff.Wait) diff.Pair { return w.Seconds })
	table(p, []string{"<Waiting in", "time A", "B", "B/A "}, waits, limit, "call", func(w diff.Wait) []string {
		if w.Caller == "" {
			return pairCells(w.Name, w.Seconds, true)
		}
		return pairCells(w.Name+" in "+w.Caller, w.Seconds, true)
	})
}

func (p *page) files(c *diff.Comparison) {
	bytes := func(n float64) string { return human.Bytes(uint64(min(n, 1e19))) }
	files := worthRows(c, c.Files, func(f diff.File) diff.Pair { return f.Seconds })
	table(p, []string{"<File", "time A", "B", "B/A ", "bytes A", "B", "calls A", "B"}, files, 8, "file", func(f diff.File) []string {
		return append(pairCells(shortName(f, c.Files), f.Seconds, false), human.Measured(f.Bytes.A, bytes), human.Measured(f.Bytes.B, bytes),
			human.Measured(f.Calls.A, shortCount), human.Measured(f.Calls.B, shortCount))
	})
}

// shortName gives a file its folder too if another has the same name.
func shortName(f diff.File, all []diff.File) string {
	name := path.Base(f.Path)
	if slices.ContainsFunc(all, func(other diff.File) bool { return other.Path != f.Path && path.Base(other.Path) == name }) {
		return path.Join(path.Base(path.Dir(f.Path)), name)
	}
	return name
}
