package exporters

import (
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

const (
	pageWidth                 = terminal.Columns
	normal, bold, faint, warn = terminal.Normal, terminal.Bold, terminal.Faint, terminal.Warn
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

func (p *page) line(s terminal.Style, text string) { p.WriteString(terminal.Line(text, s, p.color)) }

func (p *page) gap() { p.WriteString("\n") }

func (p *page) paragraph(s terminal.Style, text string) { p.item(s, "", text) }

// item writes a paragraph that hangs from a label.
func (p *page) item(s terminal.Style, label, text string) {
	for _, line := range terminal.Hang(label, terminal.Wrap(text, pageWidth-len(label))) {
		p.line(s, line)
	}
}

// clip shortens text to at most n columns.
func clip(text string, n int) string {
	if runes := []rune(human.Plain(text)); len(runes) > n {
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
	widths, s := terminal.Widths(rows), bold
	p.gap()
	for _, cells := range rows {
		p.line(s, terminal.Row(cells, widths, left))
		s = normal
	}
	if n > limit && !p.brief {
		p.line(faint, fmt.Sprintf("and %s more", human.Number(n-limit)))
	}
}
