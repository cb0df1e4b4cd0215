package hangs

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// lane names a count by its communicator's ID. A collective's has no peer.
type lane struct {
	kind profile.EventKind
	comm uint64
	peer profile.Rank
}

// collectiveKey is one collective, as some of its members see it.
type collectiveKey struct {
	lane
	tag      int
	sequence uint32
	function string
	isRoot   bool
}

type side struct {
	comm uint64
	side int
}

type analysis struct {
	ranks   []*Rank
	byRank  map[profile.Rank]*Rank
	members map[side][]*Rank
	// senders lists, by a receiver's lane without its kind, the stalled ranks that have sent to it.
	senders     map[lane][]*Rank
	collectives map[collectiveKey]*waitGroup
	variants    map[uint64]int
	wildcards   map[side]*waitGroup
}

func classOf(tag int) int { return tag % profile.TagClasses }

func (r *Rank) count(l lane, class int) uint32 {
	if counts := r.lanes[l]; counts != nil {
		return counts[class]
	}
	return 0
}

func (r *Rank) counts(l lane) []uint32 {
	return stats.Cached(r.lanes, l, func() []uint32 { return make([]uint32, profile.TagClasses) })
}

func newRank(p *profile.Process, lost bool) *Rank {
	r := &Rank{Process: p, Finished: p.Phase == profile.Finalizing}
	r.stalled = p.Stall != nil && !lost && (!r.Finished || p.Finalize >= leastStall(p))
	for _, t := range p.Threads {
		if t.Open != nil && !r.Finished {
			r.Calls = append(r.Calls, &Call{OpenCall: t.Open})
			r.stalled = r.stalled && t.Open.Elapsed >= leastStall(p)
		}
	}
	r.stalled = r.stalled && (r.Finished || r.Calls != nil) && !p.Stall.Incomplete
	if !r.stalled {
		return r
	}
	r.lanes, r.posted = map[lane][]uint32{}, map[uint64][]profile.Need{}
	for _, l := range p.Stall.Lanes {
		key := lane{l.Kind, p.Comms[l.Comm].ID, l.Peer}
		if l.Kind >= profile.All {
			key.peer = 0
		}
		for class, n := range l.Counts {
			r.counts(key)[class] += n
		}
	}
	post := func(n profile.Need) { r.posted[p.Comms[n.Comm].ID] = append(r.posted[p.Comms[n.Comm].ID], n) }
	for _, n := range p.Stall.Requests {
		if n.Kind == profile.Receive {
			post(n)
		}
	}
	// A blocking call is counted only as it returns.
	for _, c := range r.Calls {
		for _, n := range c.Needs {
			switch {
			case n.Function != c.Function:
			case n.Kind == profile.Send:
				r.counts(lane{n.Kind, p.Comms[n.Comm].ID, n.Peer})[classOf(n.Tag)]++
			default:
				post(n)
			}
		}
	}
	return r
}

func newAnalysis(job *profile.Job, lost func(*profile.Process) bool) *analysis {
	a := &analysis{
		byRank: map[profile.Rank]*Rank{}, members: map[side][]*Rank{}, senders: map[lane][]*Rank{},
		collectives: map[collectiveKey]*waitGroup{}, variants: map[uint64]int{}, wildcards: map[side]*waitGroup{},
	}
	for _, p := range job.Ranks {
		r := newRank(p, lost(p))
		a.ranks = append(a.ranks, r)
		a.byRank[p.Rank] = r
		for _, c := range p.Comms {
			a.members[side{c.ID, c.Side}] = append(a.members[side{c.ID, c.Side}], r)
		}
		for l := range r.lanes {
			if l.kind == profile.Send {
				a.senders[lane{0, l.comm, l.peer}] = append(a.senders[lane{0, l.comm, l.peer}], r)
			}
		}
	}
	return a
}

// backlog returns how many messages with such a tag one stalled rank has sent, and another has not received.
func backlog(from, to *Rank, comm uint64, tag int) (n int) {
	for class := range profile.TagClasses {
		if tag == profile.AnyTag || class == classOf(tag) {
			n += max(int(int32(from.count(lane{profile.Send, comm, to.Rank}, class)-to.count(lane{profile.Receive, comm, from.Rank}, class))), 0)
		}
	}
	return n
}

// Unreceived reports whether a rank has sent another a message on a communicator that the other has not received.
func (r *Rank) Unreceived(from *Rank, comm int) bool {
	return r.stalled && from.stalled && backlog(from, r, r.Comms[comm].ID, profile.AnyTag) > 0
}

func (g *waitGroup) add(r *Rank, sure bool) {
	g.Ranks = append(g.Ranks, r)
	if sure {
		g.sure = append(g.sure, r)
		r.groups = append(r.groups, g)
	}
}

// groupOf returns who must act for a need to be met, or nil if that has happened, or may have.
func (a *analysis) groupOf(r *Rank, n profile.Need) *waitGroup {
	comm := r.Comms[n.Comm]
	switch peer := a.byRank[n.Peer]; {
	case n.Kind >= profile.All:
		return a.collective(r, n, comm)
	case n.Kind == profile.Receive && n.Peer == profile.PeerAny:
		return a.wildcard(r, n, comm)
	case peer == nil:
		return &waitGroup{Unknown: true}
	case !peer.stalled || !r.stalled:
		return &waitGroup{Ranks: []*Rank{peer}}
	case n.Kind == profile.Receive && backlog(peer, r, comm.ID, n.Tag) >= r.awaiting(n):
		return nil
	case n.Kind == profile.Send && (backlog(r, peer, comm.ID, n.Tag) == 0 || slices.ContainsFunc(peer.posted[comm.ID], func(m profile.Need) bool {
		return m.Kind == profile.Receive && (m.Peer == r.Rank || m.Peer == profile.PeerAny) && (m.Tag == n.Tag || m.Tag == profile.AnyTag)
	})):
		return nil
	default:
		g := new(waitGroup)
		g.add(peer, true)
		return g
	}
}

// awaiting returns how many messages like this one the rank's call needs before it can return.
func (r *Rank) awaiting(n profile.Need) (count int) {
	if len(r.Calls) != 1 || r.Calls[0].Any {
		return 1
	}
	needs := r.Calls[0].Needs
	if n.Function == r.Calls[0].Function && r.stalled { // a blocking call comes after all that are pending
		needs = r.posted[r.Comms[n.Comm].ID]
	}
	for _, m := range needs {
		if m.Kind == n.Kind && m.Comm == n.Comm && m.Peer == n.Peer && m.Tag == n.Tag {
			count++
		}
	}
	return count
}

func (a *analysis) wildcard(r *Rank, n profile.Need, comm profile.Comm) *waitGroup {
	arrived := 0
	for _, from := range a.senders[lane{0, comm.ID, r.Rank}] {
		arrived += backlog(from, r, comm.ID, n.Tag)
	}
	if r.stalled && arrived >= r.awaiting(n) {
		return nil
	}
	key, size := side{comm.ID, comm.Side}, comm.Size
	if comm.RemoteSize > 0 {
		key.side, size = 1-key.side, comm.RemoteSize
	}
	if a.wildcards[key] == nil {
		a.wildcards[key] = &waitGroup{Any: true, Unknown: len(a.members[key]) < size}
		for _, m := range a.members[key] {
			a.wildcards[key].add(m, m.stalled)
		}
	}
	return a.wildcards[key]
}

// hasJoined reports whether a rank has entered a collective, as far as is known. One that is in another has not.
func (r *Rank) hasJoined(m collectiveKey, root profile.Rank) bool {
	same := func(n profile.Need) bool {
		inter := r.Comms[n.Comm].RemoteSize > 0
		return n.Kind == m.kind && n.Tag == m.tag && r.Comms[n.Comm].ID == m.comm && r.Node.Functions[n.Function].Name == m.function && (n.Peer == root || inter)
	}
	if !r.stalled {
		return slices.ContainsFunc(r.Calls, func(c *Call) bool { return slices.ContainsFunc(c.Needs, same) })
	}
	ahead := int32(r.count(lane{m.kind, m.comm, 0}, m.tag) - m.sequence)
	return ahead > 0 || ahead == 0 && slices.ContainsFunc(r.posted[m.comm], same)
}

func (a *analysis) collective(r *Rank, n profile.Need, comm profile.Comm) *waitGroup {
	m := collectiveKey{lane{n.Kind, comm.ID, n.Peer}, n.Tag, n.Sequence, r.Node.Functions[n.Function].Name, n.Peer == r.Rank}
	if n.Tag == profile.Blocking {
		m.sequence = r.count(lane{n.Kind, comm.ID, 0}, n.Tag)
	}
	if !r.stalled { // its number is not known, so all that can be told is who is not in it
		m.sequence, m.tag = 0, -1-m.tag
	}
	g, known := a.collectives[m]
	if known {
		return g
	}
	// Each variant takes time in the number of members, and every member may name another root. A few variants show the deadlock.
	a.variants[comm.ID]++
	if a.variants[comm.ID] > 64 {
		return &waitGroup{Unknown: true}
	}
	members := slices.Concat(a.members[side{comm.ID, 0}], a.members[side{comm.ID, 1}])
	g = &waitGroup{Any: n.Kind == profile.Loose || n.Kind == profile.FromRoot || n.Kind == profile.ToRoot && !m.isRoot, Unknown: len(members) < comm.Size+comm.RemoteSize}
	absent := func(o *Rank) bool {
		if !r.stalled {
			return !slices.ContainsFunc(o.Calls, func(c *Call) bool { return o.Node.Functions[c.Function].Name == m.function })
		}
		return !o.hasJoined(m, n.Peer)
	}
	if root := a.byRank[n.Peer]; n.Kind == profile.FromRoot && root != nil && absent(root) {
		g.Any, members = false, []*Rank{root}
	}
	for _, o := range members {
		if absent(o) {
			g.add(o, o.stalled && r.stalled)
		} else if !o.stalled { // it may be in an earlier one
			g.Unknown = true
		}
	}
	if g.Ranks == nil && !g.Unknown {
		g = nil
	}
	a.collectives[m] = g
	return g
}
