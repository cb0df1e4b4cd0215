package analyze

import (
	"iter"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/blocked"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/states"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// StateStack is a call stack with its time in one state. The figures of its Stack are 0.
type StateStack struct {
	Stack
	// State is the name in JSON of a part of the report's Time.
	State string
	Time  time.Duration
}

// stateRow is a StateStack before its places are looked up. Its two names, unless they are empty, are further frames.
type stateRow struct {
	thread, stack          int
	state, name, innermost string
	time                   time.Duration
}

// StateStacks yields every thread's time in the kernel, on files, in locks, asleep and waiting for threads.
// With byNode they are added up as NodeStacks are. A stack is valid until the next.
func (r *Report) StateStacks(byNode bool) iter.Seq[*StateStack] {
	var tables profile.Reader
	return r.stacksOfRows(byNode, func(p *profile.Process) (rows []stateRow) {
		if !p.HasLives() {
			return nil
		}
		for _, s := range tables.Samples(p) {
			if s.Function == profile.None && (s.State == profile.System || s.State == profile.Faulting) {
				row := stateRow{thread: s.Thread, stack: s.Stack, state: report.StateSystem, time: s.CPU}
				if s.Stack < 0 {
					row.name = frames.UnknownCode
				}
				rows = append(rows, row)
			}
		}
		for piece := range states.Pieces(p, r.isNarrowed(p)) {
			rows = append(rows, stateRow{piece.Thread, piece.Stack, states.KeyOf(piece.State), piece.Name, "", piece.Time})
		}
		return rows
	})
}

// BlockedStacks yields what completes the CPU time of NodeStacks: the time on files, in locks and asleep
// of the main threads and those that call MPI, and then the rest of the time off the CPU, whose State is "other".
func (r *Report) BlockedStacks() iter.Seq[*StateStack] {
	var tables profile.Reader
	return r.stacksOfRows(true, func(p *profile.Process) (rows []stateRow) {
		pieces, explained := blocked.Pieces(p, r.isNarrowed(p), &tables)
		for _, piece := range pieces {
			rows = append(rows, stateRow{piece.Thread, piece.Stack, states.KeyOf(piece.State), piece.Name, blocked.NameOf(piece.State), piece.Time})
		}
		return append(rows, stateRow{profile.None, profile.None, report.StateOther, frames.OffCPU, "", max(r.timeOffCPU(p)-explained, 0)})
	})
}

func (r *Report) isNarrowed(p *profile.Process) bool {
	return p != r.Detail.scope.View.Original[p.Rank]
}

func (r *Report) stacksOfRows(byNode bool, rowsOf func(*profile.Process) []stateRow) iter.Seq[*StateStack] {
	return func(yield func(*StateStack) bool) {
		if !byNode {
			for _, p := range r.processes() {
				if !yieldRows(p.Node, int(p.Rank), rowsOf(p), yield) {
					return
				}
			}
			return
		}
		for _, ranks := range stats.GroupBy(r.processes(), func(p *profile.Process) *profile.Node { return p.Node }) {
			var sums []stateRow
			indexes := map[stateRow]int{}
			for _, p := range ranks {
				for _, row := range rowsOf(p) {
					key := row
					key.thread, key.time = profile.None, 0
					i := stats.IndexOf(&sums, indexes, key, key)
					sums[i].time += row.time
				}
			}
			if !yieldRows(ranks[0].Node, profile.None, sums, yield) {
				return
			}
		}
	}
}

func yieldRows(node *profile.Node, rank int, rows []stateRow, yield func(*StateStack) bool) bool {
	s := &StateStack{}
	for _, row := range rows {
		if row.time <= 0 {
			continue
		}
		*s = StateStack{Stack{Rank: rank, Host: node.Host.Name, Thread: row.thread, Places: s.Places[:0]}, row.state, row.time}
		s.addName(row.innermost)
		s.addName(row.name)
		s.addCallers(node, node.Stacks, row.stack)
		if !yield(s) {
			return false
		}
	}
	return true
}
