package ipm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// escape makes text one line of ASCII without markup. ipm_parse copies it into HTML as it is, where it means the same.
func escape(text string) string {
	var b strings.Builder
	for _, r := range human.Plain(text) {
		if r > '~' || strings.ContainsRune(`<>&"`, r) {
			fmt.Fprintf(&b, "&#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// safeName is for names that ipm_parse puts, unquoted, into file names, plot scripts and
// shell commands, `rm -rf` among them. No escape would survive that.
func safeName(name string) string {
	const longest = 100
	b := []rune(cmp.Or(name, "unknown"))
	b = b[:min(len(b), longest)]
	for i, r := range b {
		if plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'; !plain && (i == 0 || r != '-' && r != '.') {
			b[i] = '_'
		}
	}
	return string(b)
}

// safePath makes each part of a path a safe name.
func safePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if i == len(parts)-1 || strings.Trim(part, ".") != "" {
			parts[i] = safeName(part)
		}
	}
	return strings.Join(parts, "/")
}
