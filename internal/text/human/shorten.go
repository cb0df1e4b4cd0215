package human

import (
	"slices"
	"strings"
)

// Shorten fits a function's name into n characters. Template arguments go first,
// and then its middle.
func Shorten(name string, n int) string {
	runes := []rune(Plain(name))
	if len(runes) > n && strings.Count(name, "<") == strings.Count(name, ">") {
		depth := 0
		runes = slices.DeleteFunc(runes, func(r rune) bool {
			if r == '>' {
				depth--
			}
			inside := depth > 0
			if r == '<' {
				depth++
			}
			return inside
		})
	}
	if len(runes) > n {
		head := n / 3
		return string(runes[:head]) + "..." + string(runes[len(runes)-(n-head-3):])
	}
	return string(runes)
}
