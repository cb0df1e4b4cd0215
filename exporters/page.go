package exporters

import (
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

const (
	pageWidth                 = words.Columns
	normal, bold, faint, warn = words.Normal, words.Bold, words.Faint, words.Warn
)

// page lays out text for a terminal. Everything passes through line, which
// escapes it, so no name or argument can send the terminal a command.
type page struct {
	strings.Builder
	color bool
	brief bool // it is a summary
	// folded counts the rows that a terminal adds for lines that are too long.
	folded int
}

func (p *page) line(s words.Style, text string) { p.WriteString(words.Line(text, s, p.color)) }

func (p *page) gap() { p.WriteString("\n") }

func (p *page) paragraph(s words.Style, text string) { p.item(s, "", text) }

// item writes a paragraph that hangs from a label.
func (p *page) item(s words.Style, label, text string) {
	for _, line := range words.Hang(label, words.Wrap(text, pageWidth-len(label))) {
		p.line(s, line)
	}
}

// clip shortens text to at most n columns.
func clip(text string, n int) string {
	if runes := []rune(words.Plain(text)); len(runes) > n {
		return string(runes[:max(n-3, 0)]) + "..."
	}
	return text
}

// show writes a heading and at most limit rows, made by row, of n. A heading that starts with < aligns its column left.
func (p *page) show(heading []string, n, limit int, row func(i int) []string) {
	if n == 0 {
		return
	}
	rows, left := [][]string{make([]string, len(heading))}, make([]bool, len(heading))
	for i := range heading {
		rows[0][i], left[i] = strings.CutPrefix(heading[i], "<")
	}
	for i := range min(n, limit) {
		rows = append(rows, row(i))
	}
	widths, s := words.Widths(rows), bold
	p.gap()
	for _, cells := range rows {
		p.line(s, words.Row(cells, widths, left))
		s = normal
	}
	if n > limit && !p.brief {
		p.line(faint, fmt.Sprintf("and %s more", words.Number(n-limit)))
	}
}
