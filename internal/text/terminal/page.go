// Package terminal lays out styled lines, wrapped text and tables.
package terminal

import (
	"io"
	"regexp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Columns is the width of text where nothing gives another.
const Columns = 80

// Unlimited is the width of a pipe or a file. Its paragraphs are wrapped, and nothing is shortened.
const Unlimited = -1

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
	// Columns is the terminal's width, or Unlimited, or 0 for the usual one.
	Columns int
	// Fit breaks the words that are too long for a terminal's line.
	Fit bool
}

// Width returns the columns that the page is laid out for.
func (p *Page) Width() int {
	const narrowest = 40
	if p.Columns <= 0 {
		return Columns
	}
	return max(p.Columns, narrowest)
}

// Clip cuts the end of a text that does not fit a terminal's line beside so many other columns.
func (p *Page) Clip(text string, others int) string {
	if p.Columns == Unlimited {
		return text
	}
	return human.Clip(text, p.Width()-others)
}

// Shorten does the same for a function's name.
func (p *Page) Shorten(name string, others int) string {
	if p.Columns == Unlimited {
		return name
	}
	return human.Shorten(name, p.Width()-others)
}

// ShortenNames shortens the functions in a sentence that would take most of a terminal's line.
func (p *Page) ShortenNames(text string) string {
	if p.Columns == Unlimited {
		return text
	}
	return human.ShortenNames(text, p.Width()*3/5)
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
	const widest = 120 // longer lines are hard to read
	indent := human.Width(label)
	for _, line := range Wrap(p.ShortenNames(text), min(p.Width(), widest)-indent) {
		pieces := []string{line}
		if p.Fit && p.Columns != Unlimited {
			pieces = human.Break(line, p.Width()-indent)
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
