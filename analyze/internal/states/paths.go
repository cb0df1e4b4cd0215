package states

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// pathKey is a call path in the user's terms. Its names are joined by NULs.
type pathKey struct {
	state, name, caller, file, through, names string
	line                                      int
	contended                                 bool
}

type pathSum struct {
	seconds float64
	ranks   []int
}

type nodePiece struct {
	node  *profile.Node
	stack int
	state profile.State
	name  string
	body  int
}

type pathSums struct {
	byKey map[pathKey]*pathSum
	known map[nodePiece]*pathSum
}

func newPathSums() pathSums { return pathSums{map[pathKey]*pathSum{}, map[nodePiece]*pathSum{}} }

func (s *pathSums) add(p, whole *profile.Process) {
	for piece := range Pieces(p, p != whole) {
		sum := stats.Cached(s.known, nodePiece{p.Node, piece.Stack, piece.State, piece.Name, piece.body}, func() *pathSum {
			return stats.At(s.byKey, keyOfPiece(p.Node, piece))
		})
		sum.seconds += piece.Time.Seconds()
		if len(sum.ranks) == 0 || sum.ranks[len(sum.ranks)-1] != int(p.Rank) {
			sum.ranks = append(sum.ranks, int(p.Rank))
		}
	}
}

func keyOfPiece(node *profile.Node, piece Piece) pathKey {
	key := pathKey{state: KeyOf(piece.State), name: piece.Name, contended: piece.State.IsContention()}
	steps, _ := frames.StepsOf(node, node.Stacks, piece.Stack)
	if key.name == "" {
		key.name, steps = steps[len(steps)-1].Function, steps[:len(steps)-1]
	}
	own := frames.OwnStep(steps)
	if own < 0 || steps[own].Standing == frames.Runtime {
		return key
	}
	// The call that opens a region may have another line, or have become a jump and left no frame.
	if piece.body > 0 {
		inlined := frames.At(node, piece.body-1)
		if body := inlined[len(inlined)-1]; body.Function == steps[own].Function {
			steps[own].Frame = body
		} else if own == len(steps)-1 {
			steps, own = append(steps, frames.Step{Frame: body, Standing: steps[own].Standing}), own+1
		}
	}
	key.caller, key.file, key.line = steps[own].Function, steps[own].File, steps[own].Line
	var names []string
	for i, step := range steps {
		if step.Standing > frames.Runtime {
			names = append(names, step.Function)
			if i > own && key.through == "" {
				key.through = frames.EntryName(node, step)
			}
		}
	}
	key.names = strings.Join(slices.Compact(names), "\x00")
	return key
}

func (s *pathSums) merge(other *pathSums) {
	for key, from := range other.byKey {
		sum := stats.At(s.byKey, key)
		sum.seconds, sum.ranks = sum.seconds+from.seconds, append(sum.ranks, from.ranks...)
	}
}

func (s *pathSums) list() (list []report.WaitPath) {
	for key, sum := range s.byKey {
		slices.Sort(sum.ranks)
		path := report.WaitPath{State: key.state, Name: key.name, Seconds: sum.seconds, Contended: key.contended, Ranks: sum.ranks}
		if key.caller != "" {
			path.Origin = report.Origin{Caller: &key.caller, Through: key.through, Path: strings.Split(key.names, "\x00")}
		}
		if key.line > 0 {
			path.File, path.Line = &key.file, &key.line
		}
		list = append(list, path)
	}
	slices.SortFunc(list, func(a, b report.WaitPath) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.State, b.State), cmp.Compare(a.Where(a.Name), b.Where(b.Name)), slices.Compare(a.Path, b.Path))
	})
	return list
}

// Costliest returns the user's line that has most of the time of some paths, whatever it has called and however it was reached.
// It also returns that line's share of their time. The path is nil if none has a caller.
func Costliest(r *report.Report, wanted func(*report.WaitPath) bool) (top *report.WaitPath, share float64) {
	byPlace, first := map[string]float64{}, map[string]*report.WaitPath{}
	var all float64
	for i := range r.Waits {
		if w := &r.Waits[i]; wanted(w) {
			all += w.Seconds
			if place := w.Place(); place != "" {
				byPlace[place] += w.Seconds
				first[place] = cmp.Or(first[place], w)
			}
		}
	}
	for _, place := range stats.TopKeys(byPlace, 1, cmp.Compare) {
		return first[place], byPlace[place] / max(all, 1e-12)
	}
	return nil, 0
}
