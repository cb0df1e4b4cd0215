package states

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Piece is time in a state, under one call path.
type Piece struct {
	// Thread is None for a whole team. Region is a state of MPI_Pcontrol, or None if that is not known.
	Thread, Region int
	State          profile.State
	// Stack indexes the node's Stacks, or is a root. Name, unless it is empty, is one more frame within that.
	Stack int
	Name  string
	Time  time.Duration
	// body is the start of its parallel region, if it is the waiting in one and that is known.
	body *profile.Frame
}

// Names of the time that has no call path.
const (
	notSampled = "[call not sampled]"
	idle       = "[idle between parallel regions]"
)

// Pieces yields a process's time on files, in locks, asleep and waiting for threads. It adds up to what was timed,
// with the sampled time of formatting and in OpenMP's runtime. Of a narrowed process it yields only the samples.
func Pieces(p *profile.Process, narrowed bool) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		type key struct {
			thread int
			state  profile.State
		}
		sampled := map[key]time.Duration{}
		for _, w := range p.Waits {
			sampled[key{w.Thread, p.Node.StateOf(w.Stack)}] += w.Time
		}
		// The samples lack only a thread's last few short calls, and a call that has not returned.
		explained := func(k key) time.Duration {
			life := p.Threads[k.thread].Life
			if narrowed || life == nil || k.state == profile.Formatting || k.state == profile.Team || sampled[k] == 0 {
				return sampled[k]
			}
			return min(life.In(k.state), sampled[k]+2*time.Second/time.Duration(max(p.SampleRate, 1)))
		}
		for _, w := range p.Waits {
			k := key{w.Thread, p.Node.StateOf(w.Stack)}
			spent := time.Duration(float64(w.Time) * float64(explained(k)) / float64(max(sampled[k], 1)))
			if !yield(Piece{Thread: w.Thread, Region: w.Region, State: k.state, Stack: w.Stack, Time: spent}) {
				return
			}
		}
		if narrowed {
			return
		}
		for i, t := range p.Threads {
			for state := profile.IO; state < profile.States && t.Life != nil; state++ {
				rest := t.Life.In(state) - explained(key{i, state})
				if rest > 0 && state != profile.Team && state != profile.Idle &&
					!yield(Piece{Thread: i, Region: profile.None, State: state, Stack: profile.None, Name: notSampled, Time: rest}) {
					return
				}
			}
		}
		piecesOfTeams(p, yield)
	}
}

// piecesOfTeams gives each parallel region the waiting of its threads. The rest lay between the regions.
func piecesOfTeams(p *profile.Process, yield func(Piece) bool) {
	if p.OpenMP == nil {
		return
	}
	var rest time.Duration
	for _, t := range p.Threads {
		if t.Life != nil {
			rest += t.Life.In(profile.Team) + t.Life.In(profile.Idle)
		}
	}
	piece := Piece{Thread: profile.None, Region: profile.None, State: profile.Team, Name: profile.WaitingForThreads}
	for _, region := range p.OpenMP.Regions {
		piece.Stack, piece.Time = region.Stack, min(region.Waiting, rest)
		rest, piece.body = rest-piece.Time, nil
		if region.Body >= 0 {
			inlined := frames.At(p.Node, region.Body)
			piece.body = &inlined[len(inlined)-1]
		}
		if piece.Time > 0 && !yield(piece) {
			return
		}
	}
	if rest > 0 {
		yield(Piece{Thread: profile.None, Region: profile.None, State: profile.Idle, Stack: profile.None, Name: idle, Time: rest})
	}
}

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
}

type pathSums struct {
	byKey map[pathKey]*pathSum
	known map[nodePiece]*pathSum
}

func newPathSums() pathSums { return pathSums{map[pathKey]*pathSum{}, map[nodePiece]*pathSum{}} }

func (s *pathSums) add(p, whole *profile.Process) {
	for piece := range Pieces(p, p != whole) {
		sum := stats.Cached(s.known, nodePiece{p.Node, piece.Stack, piece.State, piece.Name}, func() *pathSum {
			return stats.At(s.byKey, keyOfPiece(p.Node, piece))
		})
		sum.seconds += piece.Time.Seconds()
		if len(sum.ranks) == 0 || sum.ranks[len(sum.ranks)-1] != int(p.Rank) {
			sum.ranks = append(sum.ranks, int(p.Rank))
		}
	}
}

func keyOfPiece(node *profile.Node, piece Piece) pathKey {
	key := pathKey{state: KeyOf(piece.State), name: piece.Name, contended: piece.State == profile.Mutex || piece.State == profile.Critical}
	steps, _ := frames.StepsOf(node, node.Stacks, piece.Stack)
	if key.name == "" {
		key.name, steps = steps[len(steps)-1].Function, steps[:len(steps)-1]
	}
	own := frames.OwnStep(steps)
	if own < 0 || steps[own].Standing == frames.Runtime {
		return key
	}
	key.caller, key.file, key.line = steps[own].Function, steps[own].File, steps[own].Line
	if b := piece.body; b != nil && b.Function == key.caller { // the call that opens a region may have another line
		key.file, key.line = b.File, b.Line
	}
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
