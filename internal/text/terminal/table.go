package terminal

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Rows returns a row for each of the first items, up to limit.
func Rows[T any](items []T, limit int, row func(T) []string) (rows [][]string) {
	for _, item := range items[:min(len(items), limit)] {
		rows = append(rows, row(item))
	}
	return rows
}

// Table writes a gap, a heading and the rows, if there are any. A row may end early.
// Columns are aligned right, but left if their heading starts with <.
func (p *Page) Table(heading []string, rows [][]string) {
	const separator, narrowestFirstColumn = "  ", 10
	if len(rows) == 0 {
		return
	}
	titles, left := make([]string, len(heading)), make([]bool, len(heading))
	for i := range heading {
		titles[i], left[i] = strings.CutPrefix(heading[i], "<")
	}
	rows = slices.Concat([][]string{titles}, rows)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], human.Width(cell))
		}
	}
	line := func(cells []string) string {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			cell = human.Shorten(cell, widths[i])
			if padding := strings.Repeat(" ", widths[i]-human.Width(cell)); left[i] {
				padded[i] = cell + padding
			} else {
				padded[i] = padding + cell
			}
		}
		return strings.Join(padded, separator)
	}
	if excess := human.Width(line(titles)) - Columns; p.Fit && excess > 0 {
		widths[0] = min(widths[0], max(widths[0]-excess, narrowestFirstColumn))
	}
	p.Gap()
	p.Line(Bold, line(titles))
	for _, row := range rows[1:] {
		p.Line(Normal, line(row))
	}
}
