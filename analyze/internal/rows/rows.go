// Package rows reads the ranks of a report into the rows of package breakdown.
package rows

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/calls"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// rowSource reads a report's ranks into rows.
type rowSource struct {
	*breakdown.Rows
	report *report.Report
	scope  *source.Scope
	tables profile.Reader

	// These hold the index of each entry of the tables in Rows.
	frames map[breakdown.Frame]int
	lines  map[profile.Frame]int
	sites  map[breakdown.Site]int
	scopes map[string]int

	stacks map[*profile.Node][]stackEnd
	places map[frames.NodeSite]int
}

// Of returns the rows that a report's sums are made of.
func Of(r *report.Report, scope *source.Scope) *breakdown.Rows {
	rows := &breakdown.Rows{Processes: scope.Ranks, Scopes: [][]string{{}}}
	rows.Source = &rowSource{
		Rows: rows, report: r, scope: scope, frames: map[breakdown.Frame]int{}, lines: map[profile.Frame]int{},
		sites: map[breakdown.Site]int{}, scopes: map[string]int{"": 0},
		stacks: map[*profile.Node][]stackEnd{}, places: map[frames.NodeSite]int{},
	}
	return rows
}

// scopesOf returns the scope of each of a process's states.
func (b *rowSource) scopesOf(p *profile.Process) (scopes []int) {
	for _, names := range b.scope.View.RegionsOf[p.Rank] {
		names = slices.Sorted(slices.Values(names))
		key := strings.Join(names, "\x00") // which no C string holds
		scopes = append(scopes, stats.IndexOf(&b.Scopes, b.scopes, key, names))
	}
	return scopes
}

func (b *rowSource) site(node *profile.Node, function, location int) int {
	key := frames.NodeSite{Node: node, Function: int32(function), Location: int32(location)}
	return stats.Cached(b.places, key, func() int {
		place := breakdown.Site{Name: node.Functions[function].Name, OnFile: view.IsOnFile(node, function)}
		if location >= 0 {
			s := frames.CallPathOf(node, function, location)
			place.Caller, place.Module, place.Through = s.Caller.Function, s.Module, s.Through
			if s.Caller.Line > 0 {
				place.File, place.Line = s.Caller.File, s.Caller.Line
			} else {
				place.Address = fmt.Sprintf("%#x", s.Address)
			}
		}
		return stats.IndexOf(&b.Sites, b.sites, place, place)
	})
}

func (b *rowSource) Calls(rank int) iter.Seq[*breakdown.Call] {
	p := b.scope.Ranks[rank]
	return func(yield func(*breakdown.Call) bool) {
		scopes, row := b.scopesOf(p), &breakdown.Call{}
		commOf := func(i int) uint64 {
			if i < 0 {
				return 0
			}
			return p.Comms[i].ID
		}
		for _, c := range b.tables.Calls(p) {
			*row = breakdown.Call{
				Call: c, Thread: c.Thread, Scope: scopes[c.Region], Site: b.site(p.Node, c.Function, c.Site), Communicator: commOf(c.Comm),
				Moved: calls.Moved(p.Node.Functions[c.Function].Name, c.BytesSent, c.BytesReceived), Blind: p.ABI == "", Unsized: c.MessagesReceived > 0 && c.SizeClass == profile.None,
			}
			if !yield(row) {
				return
			}
		}
		for _, wait := range b.scope.Waiting.Of(p) {
			if wait.MPISeconds > 0 && b.scope.View.Includes(p, wait.Region) {
				*row = breakdown.Call{
					Call: profile.Call{SizeClass: profile.None, Peer: profile.PeerNone}, Thread: profile.None, Scope: scopes[wait.Region],
					Site: b.site(p.Node, wait.Function, wait.Site), Communicator: wait.Communicator, WaitingSeconds: wait.MPISeconds,
				}
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (b *rowSource) Spans(rank int) []breakdown.Span {
	p, v := b.scope.Ranks[rank], b.scope.View
	states := view.StatesOf(p)
	waited, betweenPolls := make([]float64, len(states)), make([]float64, len(states))
	onFiles := make([]float64, len(states))
	for _, c := range b.tables.Calls(p) {
		if view.IsOnFile(p.Node, c.Function) {
			onFiles[c.Region] += c.Time.Seconds()
		}
	}
	for _, wait := range b.scope.Waiting.Of(p) {
		if !wait.Listening {
			if view.IsOnFile(p.Node, wait.Function) {
				onFiles[wait.Region] -= wait.MPISeconds
			}
			waited[wait.Region] += wait.MPISeconds
			betweenPolls[wait.Region] += wait.BetweenPollsSeconds()
		}
	}
	spans := map[string]breakdown.Span{}
	for i, state := range states {
		if !v.Includes(p, i) {
			continue
		}
		for _, name := range v.RegionsOf[p.Rank][i] {
			s := spans[name]
			spans[name] = breakdown.Span{
				Region: name, WallSeconds: s.WallSeconds + state.Wall.Seconds(), MPISeconds: s.MPISeconds + state.MPI.Seconds(),
				WaitingSeconds: s.WaitingSeconds + waited[i], BetweenPollsSeconds: s.BetweenPollsSeconds + betweenPolls[i],
				FileSeconds: s.FileSeconds + max(onFiles[i], 0),
			}
		}
	}
	return slices.SortedFunc(maps.Values(spans), func(a, b breakdown.Span) int { return cmp.Compare(a.Region, b.Region) })
}
