package human

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// widths measures text in a terminal's columns. The library's default depends on the locale, and so would our output.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

// Width returns the columns that a text takes once it is Plain.
func Width(text string) int { return widths.StringWidth(Plain(text)) }

// Clip fits text into so many columns, by cutting its end.
func Clip(text string, columns int) string { return widths.Truncate(Plain(text), columns, "...") }

// Break cuts text into pieces of at most so many columns.
func Break(text string, columns int) []string {
	return strings.Split(widths.Wrap(Plain(text), columns), "\n")
}

// Shorten fits a function's name into so many columns. Template arguments go first, and then its middle.
func Shorten(name string, columns int) string {
	name = Plain(name)
	if Width(name) > columns && strings.Count(name, "<") == strings.Count(name, ">") {
		name = withoutTemplateArguments(name)
	}
	if Width(name) <= columns {
		return name
	}
	head := widths.Truncate(name, columns/3, "")
	return head + widths.TruncatePrefix(name, columns-Width(head), "...")
}

func withoutTemplateArguments(name string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		if r == '>' {
			depth--
		}
		inside := depth > 0
		if r == '<' {
			depth++
		}
		if inside {
			return -1
		}
		return r
	}, name)
}
