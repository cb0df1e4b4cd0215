package analyze

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// rowSource reads a report's ranks into rows.
type rowSource struct {
	*breakdown.Rows
	report *Report
	tables profile.Reader

	frames interned[breakdown.Frame]
	lines  interned[profile.Frame]
	sites  interned[breakdown.Site]
	scopes map[string]int
	stacks map[*profile.Node][]stackEnd
	places map[nodeSite]int
}

// interned numbers values in the order of their first use.
type interned[V comparable] map[V]int

func (m interned[V]) number(list *[]V, value V) int {
	i, known := m[value]
	if !known {
		i, m[value], *list = len(*list), len(*list), append(*list, value)
	}
	return i
}

// Rows returns the rows that the report's sums are made of, or nil if the report was read from JSON.
func (r *Report) Rows() *breakdown.Rows {
	if r.view == nil {
		return nil
	}
	rows := &breakdown.Rows{Processes: r.processes, Scopes: [][]string{{}}}
	rows.Source = &rowSource{
		Rows: rows, report: r, frames: interned[breakdown.Frame]{}, lines: interned[profile.Frame]{},
		sites: interned[breakdown.Site]{}, scopes: map[string]int{"": 0},
		stacks: map[*profile.Node][]stackEnd{}, places: map[nodeSite]int{},
	}
	return rows
}

// scopesOf returns the scope of each of a process's states.
func (b *rowSource) scopesOf(p *profile.Process) (scopes []int) {
	for _, names := range b.report.view.names[p.Rank] {
		names = slices.Sorted(slices.Values(names))
		key := strings.Join(names, "\x00") // which no C string holds
		if _, known := b.scopes[key]; !known {
			b.scopes[key], b.Scopes = len(b.Scopes), append(b.Scopes, names)
		}
		scopes = append(scopes, b.scopes[key])
	}
	return scopes
}

func (b *rowSource) site(node *profile.Node, function, location int) int {
	key := nodeSite{node, int32(function), int32(location)}
	if _, known := b.places[key]; !known {
		place := breakdown.Site{Name: node.Functions[function].Name}
		if location >= 0 {
			s := siteOf(node, function, location)
			place.Caller, place.Module = s.caller.Function, s.module
			if s.caller.Line > 0 {
				place.File, place.Line = s.caller.File, s.caller.Line
			} else {
				place.Address = fmt.Sprintf("%#x", s.address)
			}
		}
		b.places[key] = b.sites.number(&b.Sites, place)
	}
	return b.places[key]
}

func (b *rowSource) Calls(rank int) iter.Seq[*breakdown.Call] {
	p, w := b.report.processes[rank], b.report.waiting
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
				Moved: moved(p.Node.Functions[c.Function].Name, c.BytesSent, c.BytesReceived), Blind: p.ABI == "", Unsized: c.MessagesReceived > 0 && c.SizeClass == profile.None,
			}
			if !yield(row) {
				return
			}
		}
		for _, wait := range w.of(p) {
			if e := wait.Event; inMPI(wait) > 0 && w.counts(p, e) {
				*row = breakdown.Call{
					Call: profile.Call{SizeClass: profile.None, Peer: profile.PeerNone}, Thread: profile.None, Scope: scopes[e.Region],
					Site: b.site(p.Node, int(e.Function), int(e.Site)), Communicator: commOf(int(e.Comm)), WaitingSeconds: inMPI(wait),
				}
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (b *rowSource) Spans(rank int) []breakdown.Span {
	p, v, w := b.report.processes[rank], b.report.view, b.report.waiting
	states := statesOf(p)
	waited := make([]float64, len(states))
	for _, wait := range w.of(p) {
		waited[wait.Event.Region] += inMPI(wait)
	}
	spans := map[string]breakdown.Span{}
	for i, state := range states {
		if !v.holds(p, i) {
			continue
		}
		for _, name := range v.names[p.Rank][i] {
			s := spans[name]
			spans[name] = breakdown.Span{
				Region: name, WallSeconds: s.WallSeconds + state.Wall.Seconds(), MPISeconds: s.MPISeconds + state.MPI.Seconds(),
				WaitingSeconds: s.WaitingSeconds + waited[i],
			}
		}
	}
	return slices.SortedFunc(maps.Values(spans), func(a, b breakdown.Span) int { return cmp.Compare(a.Region, b.Region) })
}
