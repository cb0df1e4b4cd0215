package grade

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

// Formats holds the ways to write a class.
var Formats = map[string]func(io.Writer, *Class) error{
	"text": writeText, "csv": writeCSV, "json": func(w io.Writer, c *Class) error { return jsonout.WriteJSON(w, c) },
}

func points(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// reasons returns one for each lost point, or one for all if the file is at fault.
func (s *Student) reasons() (list []string) {
	for _, m := range s.Answers {
		if m.Reason != "" {
			list = append(list, m.Reason)
		}
	}
	return slices.Compact(list)
}

func (d *Duplicate) String() string {
	scores := "all score the same"
	if d.Differ {
		scores = "their scores DIFFER"
	}
	return fmt.Sprintf("%s counts, and not %s; %s", d.Files[0], strings.Join(d.Files[1:], ", "), scores)
}

// Summary says in a line what needs attention.
func (c *Class) Summary() string {
	var graded, invalid int
	var score, maxScore float64
	for _, s := range c.Students {
		switch s.Status {
		case Graded:
			graded++
			score += s.Score
			maxScore += s.MaxScore
		case Invalid:
			invalid++
		}
	}
	mean := ""
	if maxScore > 0 {
		mean = fmt.Sprintf(" (mean %s)", human.Percent(score/maxScore))
	}
	return fmt.Sprintf("%s: %d graded%s, %d invalid, %d missing; %d with duplicates, %d misnamed, %d unmatched",
		human.Count(len(c.Students), "ID"), graded, mean, invalid, len(c.Missing), len(c.Duplicates), len(c.Misnamed), len(c.Unmatched))
}

func writeText(w io.Writer, c *Class) error {
	var p terminal.Page
	var rows [][]string
	for _, s := range c.Students {
		rows = append(rows, []string{s.ID, points(s.Score) + "/" + points(s.MaxScore), ""})
		for i, reason := range s.reasons() {
			if i > 0 {
				rows = append(rows, make([]string, 3))
			}
			rows[len(rows)-1][2] = reason
		}
	}
	p.Table([]string{"<ID", "score", "<lost because"}, rows)
	list := func(title string, n int, item func(int) string) {
		if n > 0 {
			p.Gap()
			p.Line(terminal.Normal, title+":")
		}
		for i := range n {
			p.Line(terminal.Normal, "  "+item(i))
		}
	}
	list("Missing", len(c.Missing), func(i int) string { return c.Missing[i] })
	list("Duplicates", len(c.Duplicates), func(i int) string { return c.Duplicates[i].ID + ": " + c.Duplicates[i].String() })
	list("Misnamed, and scored", len(c.Misnamed), func(i int) string { return c.Misnamed[i].File + ": " + c.Misnamed[i].Reason })
	list("Unmatched, and not scored", len(c.Unmatched), func(i int) string { return c.Unmatched[i].File + ": " + c.Unmatched[i].Reason })
	p.Gap()
	p.Line(terminal.Normal, c.Summary())
	return p.Print(w)
}

func writeCSV(w io.Writer, c *Class) error {
	var fields []string
	remarks := map[string][]string{}
	for _, s := range c.Students {
		for _, m := range s.Answers {
			if !slices.Contains(fields, m.Field) {
				fields = append(fields, m.Field)
			}
		}
	}
	for _, d := range c.Duplicates {
		remarks[d.ID] = append(remarks[d.ID], "duplicate: "+d.String())
	}
	for _, m := range c.Misnamed {
		remarks[m.ID] = append(remarks[m.ID], fmt.Sprintf("misnamed: %s: %s", m.File, m.Reason))
	}
	rows := [][]string{slices.Concat([]string{"id", "status", "score", "max_score"}, fields, []string{"file", "reasons", "remarks"})}
	for _, s := range c.Students {
		marks := make([]string, len(fields))
		for _, m := range s.Answers {
			marks[slices.Index(fields, m.Field)] = points(m.Points)
		}
		rows = append(rows, slices.Concat([]string{s.ID, string(s.Status), points(s.Score), points(s.MaxScore)}, marks,
			[]string{s.File, strings.Join(s.reasons(), ". "), strings.Join(remarks[s.ID], ". ")}))
	}
	for _, u := range c.Unmatched {
		rows = append(rows, slices.Concat([]string{"", "unmatched", "", ""}, make([]string, len(fields)), []string{u.File, "", u.Reason}))
	}
	for _, row := range rows {
		for i := range row {
			row[i] = human.Cell(row[i])
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
