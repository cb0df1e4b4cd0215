// Package secrets keeps what an environment holds in confidence out of stored command lines.
package secrets

import (
	"regexp"
	"slices"
	"strings"
)

const (
	mask = "[hidden]"
	// A shorter value, such as 1 or yes, is too likely to stand in a command for another reason.
	shortest = 6
)

const secretName = `(?i:(?:[a-z0-9_]*(?:token|secret|password|passwd|passphrase|credentials?|apikey)|` +
	`(?:[a-z0-9_]*_)?(?:auth|jwt|cookie)|[a-z0-9_]+_(?:key|pass|pwd))(?:_[a-z0-9_]*)?)`

var (
	isSecret = regexp.MustCompile(`^` + secretName + `$`)
	// As env, -x and --export take them, and as they stand in the script of sh -c.
	assignment = regexp.MustCompile(`((?:^|[\s,;=-])` + secretName + `=)(?:'[^']*'|"[^"]*"|[^\s;]+)`)
	whole      = regexp.MustCompile(`(?s)^(` + secretName + `=).+`)
)

// Hide returns a command without the values of variables whose names suggest a secret:
// those that are set in environ, and those that the command itself sets.
func Hide(command, environ []string) []string {
	var values []string
	for _, entry := range environ {
		// A path is where a secret is kept, and may well be the start of an argument.
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortest && value[0] != '/' && isSecret.MatchString(name) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	hidden := slices.Clone(command)
	for i, arg := range command {
		if i > 1 && (command[i-2] == "-env" || command[i-2] == "-genv") && isSecret.MatchString(command[i-1]) {
			arg = mask
		}
		for _, value := range values {
			arg = strings.ReplaceAll(arg, value, mask)
		}
		hidden[i] = assignment.ReplaceAllString(whole.ReplaceAllString(arg, "${1}"+mask), "${1}"+mask)
	}
	return hidden
}
