package frames

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// FindName returns the one key of a map that a user can mean by a name. That may be as a table has shortened it, or any other that fits.
func FindName(name string, known map[string]bool, fits func(function, name string) bool) (string, error) {
	if _, exact := known[name]; exact {
		return name, nil
	}
	names := slices.Sorted(maps.Keys(known))
	fitting := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return !fits(full, name) && !isShortFor(name, full) })
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return "", fmt.Errorf("%q fits several functions; give one in full: %s", name, human.Names(fitting))
	}
	advice := "`gprof-mpi report` lists the hotspots"
	if near := nearNames(name, names); len(near) > 0 {
		advice = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return "", fmt.Errorf("no sample outside MPI fell in a function %q; %s", name, advice)
}

// isShortFor reports whether a table of some width shows a function under a name.
func isShortFor(name, full string) bool {
	const widest = 96
	for columns := human.Width(name); columns <= widest && columns < human.Width(full) && name != ""; columns++ {
		if human.Shorten(full, columns) == name {
			return true
		}
	}
	return false
}

// nearNames returns a few that differ from a name by a slip of the hand, or hold it.
func nearNames(name string, names []string) []string {
	const most, longestCompared = 3, 200
	name = strings.ToLower(name)
	distances := map[string]int{}
	for _, other := range names {
		lower := strings.ToLower(other)
		if len(name) >= 3 && strings.Contains(lower, name) {
			distances[other] = min(len(lower)-len(name), 3)
		} else if max(len(name), len(lower)) <= longestCompared && human.Distance(name, lower) <= min(len(name)/2, 2) {
			distances[other] = human.Distance(name, lower)
		}
	}
	near := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], len(a)-len(b), strings.Compare(a, b))
	})
	return near[:min(len(near), most)]
}
