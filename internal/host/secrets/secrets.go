// Package secrets keeps the values of secret variables, such as tokens and passwords, out of stored command lines, variables and paths.
package secrets

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

const (
	mask = "[hidden]"
	// A shorter value, such as 1 or yes, is too likely to stand in a command for another reason.
	shortestSecret = 6
)

const secretName = `(?i:(?:[a-z0-9_]*(?:token|secret|password|passwd|passphrase|credentials?|apikey)|` +
	`(?:[a-z0-9_]*_)?(?:auth|jwt|cookie)|[a-z0-9_]+_(?:key|pass|pwd))(?:_[a-z0-9_]*)?)`

var (
	isSecret = regexp.MustCompile(`^` + secretName + `$`)
	// As env, -x and --export take them, and as they stand in the script of sh -c.
	assignment = regexp.MustCompile(`((?:^|[\s,;=-])` + secretName + `=)(?:'[^']*'|"[^"]*"|[^\s;]+)`)
	// An argument that is one assignment, whose value may hold spaces.
	wholeAssignment = regexp.MustCompile(`(?s)^(` + secretName + `=).+`)
)

func digest(arg string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(arg))) }

// Mark returns the environment in which ranks on other hosts hide what Hide would here.
func Mark(command []string, env environ.List) environ.List {
	var marked []string
	for i, arg := range Hide(command, env) {
		if arg != command[i] {
			marked = append(marked, digest(command[i]))
		}
	}
	if marked == nil {
		return env
	}
	return env.Set(settings.HiddenArguments.Name, strings.Join(marked, ","))
}

// Hide returns a command without the values of variables whose names suggest a secret:
// those that are set in env, and those that the command itself sets.
func Hide(command, env []string) []string {
	marked := strings.Split(environ.List(env).Get(settings.HiddenArguments.Name), ",")
	values := ValuesIn(env)
	hidden := slices.Clone(command)
	for i, arg := range command {
		if i > 1 && (command[i-2] == "-env" || command[i-2] == "-genv") && isSecret.MatchString(command[i-1]) {
			arg = mask
		}
		arg = values.Hide(arg)
		hidden[i] = assignment.ReplaceAllString(wholeAssignment.ReplaceAllString(arg, "${1}"+mask), "${1}"+mask)
		if hidden[i] == command[i] && slices.Contains(marked, digest(arg)) {
			hidden[i] = mask
		}
	}
	return hidden
}

// Values are those of the secret variables of an environment, longest first.
type Values []string

// ValuesIn returns those of env.
func ValuesIn(env []string) (values Values) {
	for _, entry := range env {
		// A path is where a secret is kept, and may well be the start of an argument.
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortestSecret && value[0] != '/' && isSecret.MatchString(name) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return values
}

// Hide returns a text without the values.
func (values Values) Hide(text string) string {
	for _, value := range values {
		text = strings.ReplaceAll(text, value, mask)
	}
	return text
}
