package funcname

import (
	"regexp"
	"strings"
)

// place matches what a name gains to tell its function from those in other files or on other lines.
var place = regexp.MustCompile(`(#[0-9,]+)?( at [^<>()]+| in [^ <>()]+)?$`)

// WithoutPlace returns a function's name without its file, line or module.
func WithoutPlace(function string) string { return place.ReplaceAllString(function, "") }

// Bare returns it without its parameters too.
func Bare(function string) string {
	name := strings.TrimSuffix(WithoutPlace(function), " const")
	if strings.HasSuffix(name, "operator()") {
		return name
	}
	return withoutLast(name, '(', ')')
}

// IsNamed reports whether a user may call a function by a name. That can leave out its place, parameters and template arguments,
// its namespace, module or class, and Fortran's underscore. Functions that the compiler has folded into one answer to each of their names.
func IsNamed(function, name string) bool {
	if first, others, folded := strings.Cut(function, " or "); folded && (IsNamed(first, name) || IsNamed(others, name)) {
		return true
	}
	for _, form := range []string{function, WithoutPlace(function), Bare(function), withoutLast(Bare(function), '<', '>')} {
		if form == name || form == name+"_" || strings.HasSuffix(form, "::"+name) || strings.HasSuffix(form, "."+name) && !strings.Contains(form, " ") {
			return name != ""
		}
	}
	return false
}

// withoutLast takes off the brackets with which a name ends.
func withoutLast(name string, open, closing byte) string {
	depth := 0
	for i := len(name) - 1; i > 0 && name[len(name)-1] == closing; i-- {
		switch name[i] {
		case closing:
			depth++
		case open:
			depth--
		}
		if depth == 0 {
			return name[:i]
		}
	}
	return name
}
