package exporters

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// leastTreeShare is the part of all time below which a branch is only counted.
const leastTreeShare = 0.01

// Tree writes where the time went, from the outermost function down.
func Tree(w io.Writer, r *analyze.Report, o Options) error {
	if r.Detail == nil {
		return analyze.ErrNoDetail
	}
	p, root := newPage(o, fullReport), r.Tree()
	var rows [][]string
	var add func(parent *analyze.Branch, depth int)
	add = func(parent *analyze.Branch, depth int) {
		var rest analyze.Times
		indent, shown := treeIndent(depth, p.Width()), 0
		for _, b := range parent.Callees {
			if b.Total() < leastTreeShare*root.Total() {
				rest.Add(b.Times)
				continue
			}
			shown++
			rows = append(rows, append(timeCells(b.Times, root.Total()), indent+report.FunctionAt(b.Function, b.File, b.Line)))
			add(b, depth+1)
		}
		if rest.Total() >= leastTreeShare*root.Total() {
			rows = append(rows, append(timeCells(rest, root.Total()), fmt.Sprintf("%s[%s]", indent, human.Count(len(parent.Callees)-shown, "smaller one"))))
		}
	}
	if root.Total() > 0 {
		add(root, 0)
	}
	p.Table([]string{"share", "total", "self", "in MPI", "<Function"}, rows)
	p.Gap()
	p.Paragraph(faint, "Times are summed over ranks and threads. "+timesRemark(r)+" A function has the line from which it took most. Branches under 1% are left out.")
	return p.Print(w)
}

// treeIndent writes the depth as a number where the indentation would leave no room for a name.
func treeIndent(depth, columns int) string {
	if deepest := columns / 5; depth > deepest {
		return fmt.Sprintf("%*d ", deepest, depth)
	}
	return strings.Repeat(" ", depth)
}

func timesRemark(r *analyze.Report) string {
	if r.Sampling == nil {
		return "The job was run without sampling, so only the time in MPI is known."
	}
	return "Those in MPI are measured, and the others are sampled CPU time."
}

// timeCells writes the share, total, self and MPI time. It leaves a cell empty for no time.
func timeCells(t analyze.Times, whole float64) []string {
	cells := []string{human.Percent(t.Total() / cmp.Or(whole, 1))}
	for _, seconds := range []float64{t.Total(), t.Self, t.MPI} {
		if seconds > 0 {
			cells = append(cells, human.Seconds(seconds))
		} else {
			cells = append(cells, "")
		}
	}
	return cells
}
