package jobs

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// variablesOf joins the variables of a job's nodes. It returns nil if none has recorded them.
func variablesOf(job *profile.Job) map[string]string {
	recorded := map[*profile.Node]bool{}
	valuesByName := map[string][]string{}
	for _, p := range job.Ranks {
		if p.Node.Variables == nil || recorded[p.Node] {
			continue
		}
		recorded[p.Node] = true
		for name, value := range p.Node.Variables {
			valuesByName[name] = append(valuesByName[name], value)
		}
	}
	if len(recorded) == 0 {
		return nil
	}
	variables := map[string]string{}
	for name, values := range valuesByName {
		variables[name] = joinValues(values, len(values) < len(recorded))
	}
	return variables
}

// joinValues names no host, since a repeat of the run may get others.
func joinValues(values []string, unsetOnSome bool) string {
	slices.Sort(values)
	values = slices.Compact(values)
	if len(values) == 1 && !unsetOnSome {
		return values[0]
	}
	var choices []string
	if unsetOnSome {
		choices = append(choices, "not set")
	}
	for _, value := range values {
		choices = append(choices, `"`+value+`"`)
	}
	return "differs by node: " + human.Names(choices)
}
