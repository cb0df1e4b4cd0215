package human

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain escapes whatever a terminal would act on instead of showing.
func Plain(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// Command writes arguments so that a shell would read them back.
func Command(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=+,@%", r)
		}
		switch {
		case Plain(arg) != arg:
			arg = "$'" + Plain(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(arg)) + "'"
		case arg == "" || strings.ContainsFunc(arg, special):
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		quoted[i] = arg
	}
	return strings.Join(quoted, " ")
}

// Token makes a name fit for a file name.
func Token(s string) string {
	s = strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.') {
			return r
		}
		return '_'
	}, s)
	return s[:min(len(s), 40)]
}

// Cell keeps a spreadsheet from taking text for a formula.
func Cell(text string) string {
	text = Plain(text)
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
