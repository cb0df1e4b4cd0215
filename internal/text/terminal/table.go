package terminal

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

const separator = "  "

// Rows returns a row for each of the first items, up to limit.
func Rows[T any](items []T, limit int, row func(T) []string) (rows [][]string) {
	for _, item := range items[:min(len(items), limit)] {
		rows = append(rows, row(item))
	}
	return rows
}

// Table writes a gap, a heading and the rows, if there are any. A row may end early.
// Columns are aligned right, but left if their heading starts with <. Those are shortened to fit a terminal, the widest first.
func (p *Page) Table(heading []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	titles, left := make([]string, len(heading)), make([]bool, len(heading))
	for i := range heading {
		titles[i], left[i] = strings.CutPrefix(heading[i], "<")
	}
	rows = slices.Concat([][]string{titles}, rows)
	for i := range rows {
		rows[i] = slices.Clone(rows[i]) // they may be shortened
	}
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], human.Width(cell))
		}
	}
	line := func(cells []string) string {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			if padding := strings.Repeat(" ", widths[i]-human.Width(cell)); left[i] {
				padded[i] = cell + padding
			} else {
				padded[i] = padding + cell
			}
		}
		return strings.Join(padded, separator)
	}
	if p.Columns != Unlimited {
		narrow(widths, titles, left, human.Width(line(titles))-p.Width())
		for column, width := range widths {
			shortenColumn(rows, column, width)
		}
	}
	p.Gap()
	p.Line(Bold, line(rows[0]))
	for _, row := range rows[1:] {
		p.Line(Normal, line(row))
	}
}

// TableWithText is Table for a last column of phrases. In a terminal those go on in further lines, and are not cut.
func (p *Page) TableWithText(heading []string, rows [][]string) {
	const narrowest = 24
	last, room := len(heading)-1, p.Width()
	for i, title := range heading[:last] {
		width := human.Width(strings.TrimPrefix(title, "<"))
		for _, row := range rows {
			width = max(width, human.Width(row[i]))
		}
		room -= width + len(separator)
	}
	var folded [][]string
	for _, row := range rows {
		if p.Columns == Unlimited || row[last] == "" {
			folded = append(folded, row)
			continue
		}
		cells := slices.Clone(row[:last])
		for _, line := range Wrap(human.ShortenNames(row[last], max(room, narrowest)), max(room, narrowest)) {
			folded, cells = append(folded, append(cells, line)), make([]string, last)
		}
	}
	p.Table(heading, folded)
}

// narrow takes some columns off those that may lose any. Titles lose theirs last.
func narrow(widths []int, titles []string, may []bool, excess int) {
	const narrowest = 10
	for _, keepTitles := range []bool{true, false} {
		for ; excess > 0; excess-- {
			widest := -1
			for i, width := range widths {
				atTitle := keepTitles && width <= human.Width(titles[i])
				if may[i] && width > narrowest && !atTitle && (widest < 0 || width > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				break
			}
			widths[widest]--
		}
	}
}
