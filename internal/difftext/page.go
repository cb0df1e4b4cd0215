package difftext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

const pageWidth = 80

// page lays out text for a terminal. Everything is escaped before it is measured, so
// no name can send the terminal a command or make a line too long.
type page struct {
	strings.Builder
	color bool
}

func (p *page) line(bold bool, text string) {
	if text = strings.TrimRight(text, " "); bold && p.color {
		text = "\x1b[1m" + text + "\x1b[0m"
	}
	p.WriteString(text + "\n")
}

func (p *page) gap() { p.WriteString("\n") }

// item writes a paragraph that hangs from a label. It breaks a word that no line can hold.
func (p *page) item(bold bool, label, text string) {
	for _, line := range words.Wrap(words.Plain(text), pageWidth-len(label)) {
		for part := range slices.Chunk([]rune(line), pageWidth-len(label)) {
			p.line(bold, label+string(part))
			label = strings.Repeat(" ", len(label))
		}
	}
}

// table writes a heading and rows. The first column is aligned left, and gives way if the page is too narrow.
func (p *page) table(heading []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	const narrowest = 10
	rows = append([][]string{heading}, rows...)
	widths, rest := make([]int, len(heading)), 0
	for _, row := range rows {
		for i, cell := range row {
			row[i] = words.Plain(cell)
			widths[i] = max(widths[i], words.Width(row[i]))
		}
	}
	for _, w := range widths[1:] {
		rest += 2 + w
	}
	widths[0] = min(widths[0], max(pageWidth-rest, narrowest))
	p.gap()
	for n, row := range rows {
		text := fmt.Sprintf("%-*s", widths[0], words.Shorten(row[0], widths[0]))
		for i := 1; i < len(row); i++ {
			text += fmt.Sprintf("  %*s", widths[i], row[i])
		}
		p.line(n == 0, text)
	}
}

// more says how many rows a table left out.
func (p *page) more(n int, noun string) {
	if n > 0 {
		p.line(false, fmt.Sprintf("and %s, which --format json lists", words.Count(n, "more "+noun)))
	}
}
