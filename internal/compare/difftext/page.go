package difftext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

// page lays out a comparison. Unlike a report's, its lines never exceed the columns.
type page struct {
	strings.Builder
	color bool
}

func (p *page) line(s terminal.Style, text string) { p.WriteString(terminal.Line(text, s, p.color)) }

func (p *page) gap() { p.WriteString("\n") }

// item writes a paragraph that hangs from a label. It breaks a word that no line can hold.
func (p *page) item(s terminal.Style, label, text string) {
	var parts []string
	room := terminal.Columns - len(label)
	for _, line := range terminal.Wrap(human.Plain(text), room) {
		for part := range slices.Chunk([]rune(line), room) {
			parts = append(parts, string(part))
		}
	}
	for _, line := range terminal.Hang(label, parts) {
		p.line(s, line)
	}
}

// table writes a heading and rows. The first column is aligned left, and gives way if the page is too narrow.
func (p *page) table(heading []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	const narrowest = 10
	rows = append([][]string{heading}, rows...)
	widths, room, s := terminal.Widths(rows), terminal.Columns, terminal.Bold
	for _, w := range widths[1:] {
		room -= 2 + w
	}
	widths[0] = min(widths[0], max(room, narrowest))
	p.gap()
	for _, row := range rows {
		row[0] = human.Shorten(row[0], widths[0])
		p.line(s, terminal.Row(row, widths, []bool{true}))
		s = terminal.Normal
	}
}

// more says how many rows a table left out.
func (p *page) more(n int, noun string) {
	if n > 0 {
		p.line(terminal.Normal, fmt.Sprintf("and %s, which --format json lists", human.Count(n, "more "+noun)))
	}
}
