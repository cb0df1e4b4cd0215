// Package terminal lays out styled lines, wrapped text and tables.
package terminal

import (
	"regexp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Columns is the width of text for a terminal.
const Columns = 80

// Style is how a terminal shows a line.
type Style string

// The styles.
const (
	Normal Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Warn   Style = "33"
)

// Line returns text as one line, in its style if there is colour. It is made Plain, so no name can send the terminal a command.
func Line(text string, s Style, color bool) string {
	text = human.Plain(strings.TrimRight(text, " "))
	if color && s != Normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return text + "\n"
}

// Width returns the columns that a text takes once it is Plain.
func Width(s string) int { return human.Width(s) }

// unbroken matches a word, or a number with its unit.
var unbroken = regexp.MustCompile(`[^ ]*\d (?:[mun]?s|[kMGT]?B)\b[^ ]*|[^ ]+`)

// Wrap breaks text into lines of at most so many columns.
func Wrap(text string, columns int) []string {
	var lines []string
	for _, word := range unbroken.FindAllString(text, -1) {
		if last := len(lines) - 1; last >= 0 && Width(lines[last])+1+Width(word) <= columns {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Hang puts a label before the first line, and indents the others to match.
func Hang(label string, lines []string) (hung []string) {
	for _, line := range lines {
		hung = append(hung, label+line)
		label = strings.Repeat(" ", Width(label))
	}
	return hung
}

// Widths returns the widths of a table's columns. The first row has them all, and others may end early.
func Widths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	return widths
}

// Row pads cells to their widths. Those of a column that is not aligned left are aligned right.
func Row(cells []string, widths []int, left []bool) string {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		if padding := strings.Repeat(" ", widths[i]-Width(cell)); i < len(left) && left[i] {
			padded[i] = cell + padding
		} else {
			padded[i] = padding + cell
		}
	}
	return strings.Join(padded, "  ")
}
