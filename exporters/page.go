package exporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

const pageWidth = 80

type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	warn   style = "33"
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

func (p *page) line(s style, text string) {
	text = words.Plain(strings.TrimRight(text, " "))
	if p.color && s != normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.WriteString(text + "\n")
}

func (p *page) gap() { p.WriteString("\n") }

func width(s string) int { return words.Width(s) }

func (p *page) paragraph(s style, text string) { p.item(s, "", text) }

// item writes a paragraph that hangs from a label.
func (p *page) item(s style, label, text string) {
	for _, line := range words.Wrap(text, pageWidth-len(label)) {
		p.line(s, label+line)
		label = strings.Repeat(" ", len(label))
	}
}

// clip shortens text to at most n columns.
func clip(text string, n int) string {
	if runes := []rune(words.Plain(text)); len(runes) > n {
		return string(runes[:max(n-3, 0)]) + "..."
	}
	return text
}

// table collects rows under a heading. A heading that starts with < aligns its column left.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// show writes a heading and at most limit rows, made by row, of n.
func (p *page) show(heading []string, n, limit int, row func(i int) []string) {
	if n == 0 {
		return
	}
	t := table{slices.Clone(heading)}
	for i := range min(n, limit) {
		t.add(row(i)...)
	}
	widths, left := make([]int, len(heading)), make([]bool, len(heading))
	for i := range heading {
		t[0][i], left[i] = strings.CutPrefix(heading[i], "<")
		for _, cells := range t {
			widths[i] = max(widths[i], width(cells[i]))
		}
	}
	p.gap()
	for number, cells := range t {
		for i, text := range cells {
			if padding := strings.Repeat(" ", widths[i]-width(text)); left[i] {
				cells[i] = text + padding
			} else {
				cells[i] = padding + text
			}
		}
		s := normal
		if number == 0 {
			s = bold
		}
		p.line(s, strings.Join(cells, "  "))
	}
	if n > limit && !p.brief {
		p.line(faint, fmt.Sprintf("and %s more", words.Number(n-limit)))
	}
}
