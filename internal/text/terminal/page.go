// Package terminal lays out styled lines, wrapped text and tables.
package terminal

import (
	"io"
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

// Page collects lines, paragraphs and tables. All pass through Line, so no name can send the terminal a command.
type Page struct {
	strings.Builder
	Color bool
	// Fit keeps within Columns by breaking long words, and by shortening a table's first column.
	Fit bool
}

// Print writes the page out.
func (p *Page) Print(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Line writes text as one line.
func (p *Page) Line(s Style, text string) {
	text = human.Plain(strings.TrimRight(text, " "))
	if p.Color && s != Normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.WriteString(text + "\n")
}

// Gap writes an empty line, unless the page is still empty.
func (p *Page) Gap() {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
}

// Paragraph writes wrapped text.
func (p *Page) Paragraph(s Style, text string) { p.Item(s, "", text) }

// Item writes a paragraph that hangs from a label.
func (p *Page) Item(s Style, label, text string) {
	indent := human.Width(label)
	for _, line := range Wrap(text, Columns-indent) {
		pieces := []string{line}
		if p.Fit {
			pieces = human.Break(line, Columns-indent)
		}
		for _, piece := range pieces {
			p.Line(s, label+piece)
			label = strings.Repeat(" ", indent)
		}
	}
}

// unbroken matches a word, or a number with its unit.
var unbroken = regexp.MustCompile(`[^ ]*\d (?:[mun]?s|[kMGT]?B)\b[^ ]*|[^ ]+`)

// Wrap breaks text into lines of at most so many columns.
func Wrap(text string, columns int) []string {
	var lines []string
	for _, word := range unbroken.FindAllString(text, -1) {
		if last := len(lines) - 1; last >= 0 && human.Width(lines[last])+1+human.Width(word) <= columns {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
