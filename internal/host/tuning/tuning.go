// Package tuning picks from an environment the variables that change performance.
// What it returns is stored and shared, so it holds no secret, and nothing that differs between identical runs.
package tuning

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
)

const (
	mostVariables = 128
	longestName   = 100
	longestValue  = 256
	// othersName stands for the variables beyond mostVariables.
	othersName = "(others)"
)

// Variables returns them by name. The map is never nil.
func Variables(env environ.List) map[string]string {
	variables := map[string]string{}
	for _, entry := range slices.Backward(env) { // of two with one name, getenv finds the first
		if name, value, _ := strings.Cut(entry, "="); isRecorded(name) {
			variables[name] = value
		}
	}
	names := slices.Sorted(maps.Keys(variables))
	var others []string
	for i, name := range names {
		value := secrets.HideValue(variables[name], env)
		if i < mostVariables {
			variables[name] = shorten(value)
		} else {
			delete(variables, name)
			others = append(others, name+"="+value)
		}
	}
	if others != nil {
		variables[othersName] = fmt.Sprintf("%d more %s", len(others), digest(strings.Join(others, "\x00")))
	}
	return variables
}

func shorten(value string) string {
	if len(value) <= longestValue {
		return value
	}
	end := "... " + digest(value)
	return strings.ToValidUTF8(value[:longestValue-len(end)], "") + end
}

// digest stands for text that is left out, so that a change in it still shows.
func digest(text string) string { return fmt.Sprintf("[digest %.4x]", sha256.Sum256([]byte(text))) }
