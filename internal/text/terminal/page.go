package terminal

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Page collects lines, paragraphs and tables. All pass through Line, so no name can send the terminal a command.
type Page struct {
	strings.Builder
	Color bool
	// Fit keeps within Columns by breaking long words, and by shortening a table's first column.
	Fit bool
}

// Line writes text as one line.
func (p *Page) Line(s Style, text string) { p.WriteString(Line(text, s, p.Color)) }

// Gap writes an empty line.
func (p *Page) Gap() { p.WriteString("\n") }

// Paragraph writes wrapped text.
func (p *Page) Paragraph(s Style, text string) { p.Item(s, "", text) }

// Item writes a paragraph that hangs from a label.
func (p *Page) Item(s Style, label, text string) {
	room := Columns - Width(label)
	var lines []string
	for _, line := range Wrap(text, room) {
		if p.Fit {
			lines = append(lines, human.Break(line, room)...)
		} else {
			lines = append(lines, line)
		}
	}
	for _, line := range Hang(label, lines) {
		p.Line(s, line)
	}
}

// Table writes a gap, a heading and the rows, if there are any. A heading that starts with < aligns its column left.
func (p *Page) Table(heading []string, rows [][]string) {
	const narrowestFirstColumn = 10
	if len(rows) == 0 {
		return
	}
	titles, left := make([]string, len(heading)), make([]bool, len(heading))
	for i := range heading {
		titles[i], left[i] = strings.CutPrefix(heading[i], "<")
	}
	rows = slices.Concat([][]string{titles}, rows)
	widths := Widths(rows)
	if excess := Width(Row(titles, widths, left)) - Columns; p.Fit && excess > 0 {
		widths[0] = min(widths[0], max(widths[0]-excess, narrowestFirstColumn))
	}
	p.Gap()
	style := Bold
	for _, row := range rows {
		row[0] = human.Shorten(row[0], widths[0])
		p.Line(style, Row(row, widths, left))
		style = Normal
	}
}
