package report

import (
	"fmt"
	"path"
	"strings"
)

// Origin is the user's own frame behind a call: the innermost outside MPI, the language's runtime and installed libraries.
type Origin struct {
	Caller *string `json:"caller"`
	File   *string `json:"file"`
	Line   *int    `json:"line"`
	// The library's function that it has called, or a library or Python package. Absent if no library lies between.
	Through string   `json:"through,omitempty"`
	Path    []string `json:"path,omitempty"` // functions, outermost first
}

// SourceLine writes "main.c:41".
func SourceLine(file string, line int) string { return fmt.Sprintf("%s:%d", path.Base(file), line) }

// EndsWithFile reports whether a function's name already says which file it is in.
func EndsWithFile(function, file string) bool {
	_, place, _ := strings.Cut(function, " at ")
	return place != "" && strings.HasSuffix("/"+file, "/"+strings.TrimPrefix(place, "/"))
}

// FunctionAt writes "solve (main.c:41)". A name that already has a place, as a lambda's does, gets only a line that it lacks.
func FunctionAt(function string, file *string, line *int) string {
	switch {
	case line == nil || strings.HasSuffix(function, " at "+SourceLine(*file, *line)):
		return function
	case EndsWithFile(function, *file):
		return fmt.Sprintf("%s:%d", function, *line)
	}
	return fmt.Sprintf("%s (%s)", function, SourceLine(*file, *line))
}

// Place writes "solve (main.c:41), through VecNorm", or as much of that as is known.
func (o Origin) Place() string {
	if o.Caller == nil {
		return ""
	}
	if o.Through == "" {
		return FunctionAt(*o.Caller, o.File, o.Line)
	}
	return FunctionAt(*o.Caller, o.File, o.Line) + ", through " + o.Through
}

// Where writes "MPI_Barrier at main.c:41" or "MPI_Allreduce in solve (main.c:41), through VecNorm", or as much of that as is known.
func (o Origin) Where(name string) string {
	switch named := o.Caller != nil && !strings.Contains(*o.Caller, "+0x"); {
	case o.Line != nil && o.Through == "":
		return name + " at " + SourceLine(*o.File, *o.Line)
	case named:
		return name + " in " + o.Place()
	case o.Through != "":
		return name + ", through " + o.Through
	}
	return name
}
