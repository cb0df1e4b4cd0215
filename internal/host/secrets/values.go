package secrets

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// A URL can hold a secret in any of its parts, and user:password@host needs no scheme.
	// A setting within a list, such as a:b.token=c, may follow any separator.
	secretPart = regexp.MustCompile(`://|:.*@|(?:^|\W)` + secretName + `\s*[=:]`)
	// Keys and tokens are longer than the words of a setting.
	longWord = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	// A mask of CPUs or a number of bytes is long too.
	number = regexp.MustCompile(`^(\d+|0[xX][0-9a-fA-F]+)$`)
)

// IsName reports whether a variable's name suggests a secret.
func IsName(name string) bool { return isSecret.MatchString(name) }

// HideValue returns the value of a variable whose name suggests no secret, or a mask if the value may hold one anyway.
func HideValue(value string, env []string) string {
	looksRandom := func(word string) bool { return strings.ContainsAny(word, "0123456789") && !number.MatchString(word) }
	if secretPart.MatchString(value) || slices.ContainsFunc(longWord.FindAllString(value, -1), looksRandom) ||
		Hide([]string{value}, env)[0] != value {
		return mask
	}
	return value
}
