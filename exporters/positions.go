package exporters

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Status writes where the ranks of a job are, and its profile so far.
func Status(w io.Writer, r *analyze.Report, o Options) error {
	const rows = 5
	p := &page{color: o.Color, brief: true}
	p.lead(r, len(r.Notes))
	p.findings(r.Mistakes())
	p.positions(r)
	p.check(r)
	p.functions(r, "MPI function", r.MPI.Functions, rows)
	p.gpu(r, rows)
	p.hotspots(r, rows)
	p.balance(r)
	if len(r.OtherJobs) > 0 {
		p.line(normal, fmt.Sprintf("This is job %d of %d; choose another with --job.", r.Job.Number, len(r.OtherJobs)+1))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) positions(r *analyze.Report) {
	const most, deepest = 12, 8
	if r.Positions == nil {
		return
	}
	p.gap()
	p.line(bold, map[bool]string{true: "Where the ranks are", false: "Where the ranks were last"}[r.Job.Status == report.Running])
	list := r.Positions
	if len(list) > most { // the smallest groups, and the largest
		list = append(list[:most-1:most-1], list[len(list)-1])
	}
	for _, at := range list {
		text := at.Doing()
		if c := at.Call; c != nil {
			if details := c.Details(); details != "" {
				text += " (" + details + ")"
			}
			if text += " for " + human.Seconds(c.Seconds); c.WaitingFor != nil && !slices.Equal(c.WaitingFor, at.Ranks) {
				text += ", waiting for " + human.Ranks(c.WaitingFor) + map[bool]string{true: " and maybe more"}[len(c.WaitingFor) == 16]
			}
		}
		p.item(normal, fmt.Sprintf("%-14s ", clip(human.List(at.Ranks), 30)), text)
		for i := 0; len(at.Stack) > 2 && i < min(len(at.Stack), deepest); i++ {
			p.line(faint, fmt.Sprintf("%17s%s", "", human.Shorten(at.Stack[i], 62)))
		}
	}
	if len(r.Positions) > most {
		p.line(faint, fmt.Sprintf("and %s, which the JSON report lists", human.Count(len(r.Positions)-most, "more place")))
	}
}

func (p *page) check(r *analyze.Report) {
	c := r.Check
	if c == nil || c.Share == nil {
		return
	}
	if !p.brief {
		p.gap()
	}
	p.line(normal, fmt.Sprintf("Checked %.0f%% of %s: %s.", math.Floor(100**c.Share), human.Count(c.Operations, "operation"),
		map[bool]string{true: "no mistake found", false: human.Count(len(r.Mistakes()), "finding")}[len(r.Mistakes()) == 0]))
}
