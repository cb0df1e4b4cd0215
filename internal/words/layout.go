package words

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Width returns the columns that a text takes once it is Plain.
func Width(s string) int { return utf8.RuneCountInString(Plain(s)) }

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

// Cell keeps a spreadsheet from taking text for a formula.
func Cell(text string) string {
	text = Plain(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
