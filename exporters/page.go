package exporters

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

const normal, bold, faint, warn = terminal.Normal, terminal.Bold, terminal.Faint, terminal.Warn

// page is a text report that is being written.
type page struct {
	terminal.Page
	view view
	// maxRows limits the main tables, and maxNotes the notes and a summary's findings.
	maxRows, maxNotes int
	// foldedLines counts the lines that a terminal adds for those that are too long.
	foldedLines int
}

func newPage(o Options, v view) *page {
	return &page{Page: terminal.Page{Color: o.Color, Columns: o.Columns}, view: v}
}

func (p *page) brief() bool { return p.view != fullReport }

// table writes a row for each of the first items, up to limit.
func table[T any](p *page, heading []string, items []T, limit int, row func(T) []string) {
	p.Table(heading, terminal.Rows(items, limit, row))
	p.moreRows(len(items) - limit)
}

// moreRows says how many rows a table of the full report left out.
func (p *page) moreRows(n int) {
	if n > 0 && !p.brief() {
		p.Line(faint, fmt.Sprintf("and %s more", human.Number(n)))
	}
}

// moreInJSON says how many items a list left out.
func (p *page) moreInJSON(n int, noun string) {
	if n > 0 {
		p.Line(faint, fmt.Sprintf("and %s, which the JSON report lists", human.Count(n, "more "+noun)))
	}
}

func firstOf[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// optional formats a value, or writes nothing if there is none.
func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func seconds(value *float64) string { return human.Measured(value, human.Seconds) }

func bandwidth(bytesPerSecond float64) string {
	return human.Bytes(uint64(min(bytesPerSecond, 1e19))) + "/s"
}

// estimate marks a time with ~ if it is scaled up from a sample.
func estimate(seconds float64, estimated bool) string {
	if estimated && seconds > 0 {
		return "~" + human.Seconds(seconds)
	}
	return human.Seconds(seconds)
}
