package difftext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

// page lays out a comparison. Unlike a report's, its lines never exceed the columns.
type page struct {
	strings.Builder
	color bool
}

func (p *page) line(s words.Style, text string) { p.WriteString(words.Line(text, s, p.color)) }

func (p *page) gap() { p.WriteString("\n") }

// item writes a paragraph that hangs from a label. It breaks a word that no line can hold.
func (p *page) item(s words.Style, label, text string) {
	var parts []string
	room := words.Columns - len(label)
	for _, line := range words.Wrap(words.Plain(text), room) {
		for part := range slices.Chunk([]rune(line), room) {
			parts = append(parts, string(part))
		}
	}
	for _, line := range words.Hang(label, parts) {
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
	widths, room, s := words.Widths(rows), words.Columns, words.Bold
	for _, w := range widths[1:] {
		room -= 2 + w
	}
	widths[0] = min(widths[0], max(room, narrowest))
	p.gap()
	for _, row := range rows {
		row[0] = words.Shorten(row[0], widths[0])
		p.line(s, words.Row(row, widths, []bool{true}))
		s = words.Normal
	}
}

// more says how many rows a table left out.
func (p *page) more(n int, noun string) {
	if n > 0 {
		p.line(words.Normal, fmt.Sprintf("and %s, which --format json lists", words.Count(n, "more "+noun)))
	}
}
