package diff

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Renames returns the name in B of each function of A that has another there. A name with a line changes when the file is
// edited, and one gains a file when a namesake has run. Such functions are paired by their order in the file.
func Renames(a, b []report.Hotspot) map[string]string {
	type key struct{ name, file string }
	groups, known := map[key][2][]*report.Hotspot{}, [2]map[string]bool{{}, {}}
	for side, list := range [][]report.Hotspot{a, b} {
		for i := range list {
			h := &list[i]
			known[side][h.Function] = true
			if len(h.Lines) > 0 {
				k := key{funcname.WithoutPlace(h.Function), path.Base(h.Lines[0].File)}
				group := groups[k]
				group[side] = append(group[side], h)
				groups[k] = group
			}
		}
	}
	renames := map[string]string{}
	for _, group := range groups {
		if len(group[0]) != len(group[1]) {
			continue
		}
		for _, list := range group {
			slices.SortFunc(list, func(x, y *report.Hotspot) int {
				return cmp.Or(x.Lines[0].Line-y.Lines[0].Line, cmp.Compare(x.Function, y.Function))
			})
		}
		together := movedTogether(group[0], group[1])
		for i, x := range group[0] {
			if y := group[1][i]; x.Function != y.Function && (together || !known[1][x.Function] && !known[0][y.Function]) {
				renames[x.Function] = y.Function
			}
		}
	}
	return renames
}

// movedTogether reports whether the lines in the names of several functions all differ by as much. One may then have taken another's name.
func movedTogether(a, b []*report.Hotspot) bool {
	lineOf := func(h *report.Hotspot) int {
		line, _ := strconv.Atoi(h.Function[strings.LastIndexByte(h.Function, ':')+1:]) // 0 if it has none
		return line
	}
	for i := range a {
		if lineOf(a[i]) == 0 || lineOf(b[i])-lineOf(a[i]) != lineOf(b[0])-lineOf(a[0]) {
			return false
		}
	}
	return len(a) > 1
}

// takeNamesOf gives a side's hotspots the names that they have on the other. The report that it came from stays as it is.
func (s *side) takeNamesOf(other *side) {
	renames := Renames(s.Hotspots, other.Hotspots)
	s.Report = new(*s.Report)
	s.Hotspots = slices.Clone(s.Hotspots)
	for i := range s.Hotspots {
		s.Hotspots[i].Function = cmp.Or(renames[s.Hotspots[i].Function], s.Hotspots[i].Function)
	}
}
