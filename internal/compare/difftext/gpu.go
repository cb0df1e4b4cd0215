package difftext

import (
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

func (p *page) gpu(list []diff.GPUWork) {
	const limit = 12
	var rows [][]string
	for _, w := range list[:min(len(list), limit)] {
		rows = append(rows, []string{
			map[string]string{"copy": "copy "}[w.Kind] + human.Shorten(w.Name, 28), human.Measured(w.Calls.A, shortCount), human.Measured(w.Calls.B, shortCount),
			seconds(w.Seconds.A), seconds(w.Seconds.B), ratio(w.Seconds.Pair) + mark(w.Seconds),
		})
	}
	p.Table([]string{"<GPU kernel or copy", "calls A", "B", "time A", "B", "B/A "}, rows)
	p.more(len(list)-limit, "row")
}
