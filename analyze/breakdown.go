package analyze

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Breakdown gives the rows that a report's sums are made of, by rank, thread and region, for a reader
// who narrows the report afterwards. Rows index its tables, which grow as the rows are read.
// A method's argument indexes the report's Ranks.
type Breakdown struct {
	// Frames is a tree of calls, in which a caller precedes its callees.
	Frames []BreakdownFrame
	Lines  []profile.Frame
	Sites  []BreakdownSite
	// Scopes holds each set of regions that some time lies in.
	Scopes [][]string

	report *Report
	frames interned[BreakdownFrame]
	lines  interned[profile.Frame]
	sites  interned[BreakdownSite]
	scopes map[string]int
	stacks map[*profile.Node][]stackEnd
	places map[nodeSite]int
}

// BreakdownSite is a place from which an MPI function is called. What is not known is zero.
type BreakdownSite struct {
	Name   string `json:"name"`
	Caller string `json:"caller"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Module string `json:"module"`
	// Address is given where Line is not.
	Address string `json:"address"`
}

// BreakdownCall is a row of MPI calls, or the waiting in some. Waiting is not known by thread or size.
type BreakdownCall struct {
	profile.Call // its Thread and Site are replaced by the following
	// Thread indexes the rank's Threads, or is negative if that is not known.
	Thread, Scope, Site int
	// Communicator is an ID, or 0.
	Communicator uint64
	// Moved is the bytes that the call's time was spent on. It is 0 for a call that returns before they move.
	Moved          uint64
	WaitingSeconds float64
	// Blind says that no bytes are known, and Unsized that those received are not.
	Blind, Unsized bool
}

// BreakdownSpan is a rank's time in one region, nested regions included.
type BreakdownSpan struct {
	Region                                  string
	WallSeconds, MPISeconds, WaitingSeconds float64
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

// Breakdown returns nil for a report that was read from JSON.
func (r *Report) Breakdown() *Breakdown {
	if r.view == nil {
		return nil
	}
	return &Breakdown{
		Scopes: [][]string{{}}, report: r, frames: interned[BreakdownFrame]{}, lines: interned[profile.Frame]{},
		sites: interned[BreakdownSite]{}, scopes: map[string]int{"": 0},
		stacks: map[*profile.Node][]stackEnd{}, places: map[nodeSite]int{},
	}
}

// scopesOf returns the scope of each of a process's states.
func (b *Breakdown) scopesOf(p *profile.Process) (scopes []int) {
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

func (b *Breakdown) site(node *profile.Node, function, location int) int {
	key := nodeSite{node, int32(function), int32(location)}
	if _, known := b.places[key]; !known {
		place := BreakdownSite{Name: node.Functions[function].Name}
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

// Calls yields a rank's calls, and then its waiting. A row is valid until the next.
func (b *Breakdown) Calls(rank int) iter.Seq[*BreakdownCall] {
	p, w := b.report.processes[rank], b.report.waiting
	return func(yield func(*BreakdownCall) bool) {
		scopes, row := b.scopesOf(p), &BreakdownCall{}
		commOf := func(i int) uint64 {
			if i < 0 {
				return 0
			}
			return p.Comms[i].ID
		}
		for _, c := range p.Calls {
			*row = BreakdownCall{
				Call: c, Thread: c.Thread, Scope: scopes[c.Region], Site: b.site(p.Node, c.Function, c.Site), Communicator: commOf(c.Comm),
				Moved: moved(p.Node.Functions[c.Function], &c), Blind: p.ABI == "", Unsized: c.MessagesReceived > 0 && c.SizeClass == profile.None,
			}
			if !yield(row) {
				return
			}
		}
		for _, wait := range w.of(p) {
			if e := wait.Event; inMPI(wait) > 0 && w.counts(p, e) {
				*row = BreakdownCall{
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

func moved(f profile.Function, c *profile.Call) uint64 {
	switch {
	case !blocks(&Function{Name: f.Name, Kind: f.Kind}):
		return 0
	case strings.HasPrefix(f.Name, "MPI_Sendrecv"): // what it receives is counted apart from the call
		return c.BytesSent
	}
	return c.BytesSent + c.BytesReceived
}

// Spans returns a rank's time in each region. The waiting is 0 if the rank has no trace.
func (b *Breakdown) Spans(rank int) []BreakdownSpan {
	p, v, w := b.report.processes[rank], b.report.view, b.report.waiting
	states := p.Regions
	if len(states) == 0 {
		states = []profile.Region{{Wall: p.Wall, MPI: p.MPI}}
	}
	waited := make([]float64, len(states))
	for _, wait := range w.of(p) {
		waited[wait.Event.Region] += inMPI(wait)
	}
	spans := map[string]BreakdownSpan{}
	for i, state := range states {
		if !v.holds(p, i) {
			continue
		}
		for _, name := range v.names[p.Rank][i] {
			s := spans[name]
			spans[name] = BreakdownSpan{name, s.WallSeconds + state.Wall.Seconds(), s.MPISeconds + state.MPI.Seconds(), s.WaitingSeconds + waited[i]}
		}
	}
	return slices.SortedFunc(maps.Values(spans), func(a, b BreakdownSpan) int { return cmp.Compare(a.Region, b.Region) })
}
