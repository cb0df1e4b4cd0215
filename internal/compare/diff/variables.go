package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

const variablesCause = "variables"

// changedVariables returns a setting for each variable that differs. It has none unless both runs recorded them.
func changedVariables(a, b *side) (changed []Setting) {
	x, y := a.Job.Variables, b.Job.Variables
	if x == nil || y == nil {
		return nil
	}
	either := maps.Clone(x)
	maps.Copy(either, y)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if inA, inB := valueOf(x, name), valueOf(y, name); inA != inB {
			changed = append(changed, Setting{name, &inA, &inB, true})
		}
	}
	return changed
}

// valueOf quotes as a shell does, so that no value can be taken for "not set".
func valueOf(variables map[string]string, name string) string {
	if value, found := variables[name]; found {
		return human.Command(value)
	}
	return "not set"
}

// compareVariables returns the variables that differ, or else one setting for them all.
func compareVariables(a, b *side) []Setting {
	if changed := changedVariables(a, b); changed != nil {
		return changed
	}
	return []Setting{{Name: "variables", A: listVariables(a.Job.Variables), B: listVariables(b.Job.Variables)}}
}

// listVariables returns nil if they were not recorded.
func listVariables(variables map[string]string) *string {
	if variables == nil {
		return nil
	}
	if len(variables) == 0 {
		return new("none set")
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+valueOf(variables, name))
	}
	return new(strings.Join(list, " "))
}

// findVariables offers changed variables for a change of the wall time. By themselves, they make no difference significant.
func findVariables(c *Comparison, a, b *side) []Cause {
	const mostNamed, longestValue = 3, 60
	changed := changedVariables(a, b)
	if changed == nil || !c.WallSeconds.Significant {
		return nil
	}
	var parts []string
	for _, s := range changed[:min(len(changed), mostNamed)] {
		parts = append(parts, fmt.Sprintf("%s is %s in A and %s in B", s.Name, human.Clip(*s.A, longestValue), human.Clip(*s.B, longestValue)))
	}
	if more := len(changed) - mostNamed; more > 0 {
		parts = append(parts, "and "+human.Count(more, "more variable"))
	}
	return []Cause{{variablesCause, "The environment may be the cause: " + strings.Join(parts, "; ") + ".", nil}}
}

// variablesSentence returns that cause's message, to follow another sentence, or "".
func variablesSentence(c *Comparison) string {
	if i := slices.IndexFunc(c.Causes, func(x Cause) bool { return x.Kind == variablesCause }); i >= 0 {
		return " " + c.Causes[i].Message
	}
	return ""
}
