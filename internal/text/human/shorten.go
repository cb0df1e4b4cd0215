package human

import (
	"regexp"
	"strings"
	"unicode/utf8"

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

var (
	outerScopes = regexp.MustCompile(`(?:(?:\w+|\(anonymous namespace\))::)+(\w+::)`)
	anyScopes   = regexp.MustCompile(`(?:(?:\w+(?:<>)?|\(anonymous namespace\))::)+`)
)

// omissions leave out more and more of a function's name, what says least first.
var omissions = []func(string) string{
	func(name string) string { return outerScopes.ReplaceAllString(name, "$1") },
	func(name string) string { return withoutArguments(name, '<', '>') },
	func(name string) string { return anyScopes.ReplaceAllString(name, "") },
	func(name string) string { return withoutArguments(name, '(', ')') },
}

// Shorten fits a function's name into so many columns. Namespaces and arguments go first, and then its middle.
func Shorten(name string, columns int) string {
	name = withOmissions(Plain(name), columns)
	if Width(name) <= columns {
		return name
	}
	head := widths.Truncate(name, columns/3, "")
	return widths.Truncate(head+widths.TruncatePrefix(name, columns-Width(head), "..."), columns, "")
}

func withOmissions(name string, columns int) string {
	for _, omit := range omissions {
		if Width(name) > columns {
			name = omit(name)
		}
	}
	return name
}

// withoutArguments empties the brackets that follow an identifier. So Python's <module> and a line in parentheses stay.
func withoutArguments(name string, open, closing byte) string {
	var kept strings.Builder
	for i := 0; i < len(name); i++ {
		kept.WriteByte(name[i])
		if name[i] == open && i > 0 && (isIdentifier(name[i-1]) || name[i-1] == '>') {
			i = max(i, closingOf(name, i, open, closing)-1)
		}
	}
	return kept.String()
}

func isASCII(r rune) bool { return r < utf8.RuneSelf }

func isIdentifier(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// closingOf returns the index of the bracket that closes the one at an index, or -1.
func closingOf(text string, at int, open, closing byte) int {
	depth := 0
	for i := at; i < len(text); i++ {
		switch text[i] {
		case open:
			depth++
		case closing:
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// ShortenNames leaves namespaces and arguments out of those names in a text that take over so many columns.
// One that is still far too long loses its middle.
func ShortenNames(text string, columns int) string {
	var result strings.Builder
	for start, i := 0, 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == ' ' && !strings.HasSuffix(text[:i], "(anonymous"):
			word := withOmissions(text[start:i], columns)
			// A path must stay whole to be of use, and some scripts put no spaces between words.
			if Width(word) > columns*3/2 && !strings.Contains(word, "/") && strings.ContainsFunc(word, isASCII) {
				word = Shorten(word, columns)
			}
			result.WriteString(word + text[i:min(i+1, len(text))])
			start = i + 1
		case i == start || !isIdentifier(text[i-1]) && text[i-1] != '>':
		case text[i] == '<':
			i = max(i, closingOf(text, i, '<', '>'))
		case text[i] == '(':
			i = max(i, closingOf(text, i, '(', ')'))
		}
	}
	return result.String()
}
