package exporters

import (
	_ "embed" // for the schema
	"fmt"
	"io"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// PredictionSchema is the JSON Schema of a prediction.
//
//go:embed prediction.schema.gen.json
var PredictionSchema string

// Prediction writes one as text.
func Prediction(w io.Writer, r *report.Prediction, o Options) error {
	p := newPage(o, fullReport)
	p.Paragraph(bold, r.Conclusion)
	p.Gap()
	p.Line(normal, "As it ran: "+human.Seconds(r.WallSeconds))
	p.Line(normal, fmt.Sprintf("Predicted: %s, likely between %s and %s",
		human.Seconds(r.PredictedSeconds), human.Seconds(r.LowSeconds), human.Seconds(r.HighSeconds)))
	for _, note := range r.Notes {
		p.Paragraph(warn, "Note: "+note.Message)
	}
	p.pathTable("Critical path then", r.CriticalPath)
	return p.Print(w)
}

func (p *page) criticalPath(r *report.Report) {
	if r.Job.Ranks > 1 { // that of one rank repeats the other tables
		p.pathTable("Critical path", r.CriticalPath)
	}
}

// pathTable lists the functions that take a hundredth of a path or more.
func (p *page) pathTable(title string, path []report.PathShare) {
	const mostRows = 8
	var total float64
	for _, share := range path {
		total += share.Seconds
	}
	rows := 0
	for rows < min(len(path), mostRows) && path[rows].Seconds >= total/100 {
		rows++
	}
	if len(path) > 0 && path[0].Estimated {
		title += " (estimated)"
	}
	p.Table([]string{"<" + title, "time", "share"}, terminal.Rows(path, rows, func(s report.PathShare) []string {
		return []string{s.Function, estimate(s.Seconds, s.Estimated), human.Percent(s.Seconds / total)}
	}))
}
