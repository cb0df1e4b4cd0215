package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
)

// callsPage writes the page that lists what is wrapped and what is not.
func callsPage() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "<!-- %s -->\n# MPI calls\n\n", notice)
	b.WriteString("A test compares these two lists with the exports of every installed MPI.\n\n" +
		"## Not wrapped\n\n| names | reason |\n| --- | --- |\n")
	for _, o := range calls.Omissions() {
		fmt.Fprintf(&b, "| `%s` | %s |\n", strings.ReplaceAll(o.Pattern, "|", `\|`), o.Reason)
	}
	b.WriteString("\n## Wrapped\n\nNames lack their `MPI_`. A `+` marks a function whose large-count form (`_c`) " +
		"is wrapped too and counts under the same name.\nThe headings are the values of `kind` in the JSON report. " +
		"Lifecycle calls are reported under `job`, not among the functions.\n")
	var kinds []calls.Kind
	names := map[calls.Kind][]string{}
	for _, call := range calls.All() {
		if names[call.Kind] == nil {
			kinds = append(kinds, call.Kind)
		}
		name := call.Name
		if call.Flags&calls.Large != 0 {
			name += "+"
		}
		names[call.Kind] = append(names[call.Kind], name)
	}
	for _, kind := range kinds {
		fmt.Fprintf(&b, "\n### %s\n\n```\n", kind)
		for line := range slices.Chunk(slices.Sorted(slices.Values(names[kind])), 4) {
			fmt.Fprintln(&b, strings.Join(line, "  "))
		}
		b.WriteString("```\n")
	}
	return b.Bytes()
}
