// Package check compares the arguments that ranks recorded under --check. It reports only what
// no legal order of matching could explain. docs/internals/hangs.md gives the rules.
package check

import (
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Kind says what two calls disagree on.
type Kind int

// The kinds. With the last three there is no second call.
const (
	Type       Kind = iota + 1
	Truncation      // a message is longer than its receive
	Count           // of a collective
	Function
	Root
	Operation
	Absent // the other rank has finished without a collective
	NoSuchRoot
	Unreceived
)

// Call is one side of a mismatch. Argument is nil for a rank that makes no call.
type Call struct {
	*profile.Process
	*profile.Argument
	Data *Data
}

// Mismatch stands for Times pairs of calls. In a message's, A sends.
type Mismatch struct {
	Kind  Kind
	A, B  Call
	Times uint64
}

// Result is the outcome for a job.
type Result struct {
	Mismatches []Mismatch
	// Checked is how many of the ranks' Operations were compared with another's.
	Checked, Operations uint64
}

// channel is the messages that keep their order, or the blocks of collectives between two ranks.
type channel struct {
	comm     uint64
	from, to profile.Rank
	tag      int
	blocks   bool
}

// stream is one rank's calls on a channel, or its collectives on a communicator.
type stream struct {
	calls []Call
	// loose says that they may have matched in another order, and cut that later ones are not known.
	loose, cut bool
}

func (s *stream) add(c Call) {
	if !s.cut && c.Repeat > 0 {
		s.calls = append(s.calls, c)
	}
	s.loose = s.loose || c.Loose || c.Check.Unordered
	s.cut = s.cut || c.Last
}

type inbox struct {
	comm uint64
	to   profile.Rank
}

type comparison struct {
	Result
	ranks     map[profile.Rank]*profile.Process
	order     []channel
	channels  map[channel]*[2]stream // sends and receives
	wildcards map[inbox][]Call
	comms     []uint64
	members   map[uint64][]*member
	types     map[*profile.Datatype]Data
}

func (c *comparison) dataOf(p *profile.Process, given profile.Data) *Data {
	d := Data{known: given.Count == 0}
	if given.Type != profile.None && given.Count > 0 {
		d = stats.Cached(c.types, &p.Check.Types[given.Type], func() Data { return signatureOf(p.Check.Types, given.Type) })
		d.length = product(d.length, uint64(given.Count))
	}
	d.Data, d.types = given, p.Check.Types
	return &d
}

func (c *comparison) addRank(p *profile.Process) {
	c.Operations += p.Check.Operations
	members := make([]*member, len(p.Comms))
	for i, comm := range p.Comms {
		if c.members[comm.ID] == nil {
			c.comms = append(c.comms, comm.ID)
		}
		members[i] = &member{Process: p, comm: comm}
		c.members[comm.ID] = append(c.members[comm.ID], members[i])
	}
	for i := range p.Check.Arguments {
		a := &p.Check.Arguments[i]
		call, comm := Call{p, a, c.dataOf(p, a.Data[0])}, p.Comms[a.Comm].ID
		key, end := channel{comm, p.Rank, a.Peer, a.Tag, a.Part >= profile.SendsBlock}, 0
		switch {
		case a.Part == profile.Meets:
			members[a.Comm].add(call)
			continue
		case a.Part == profile.Receives && (a.Peer == profile.PeerAny || a.Tag == profile.AnyTag):
			c.wildcards[inbox{comm, p.Rank}] = append(c.wildcards[inbox{comm, p.Rank}], call)
			continue
		case a.Part == profile.Receives || a.Part == profile.ReceivesBlock:
			key.from, key.to, end = a.Peer, p.Rank, 1
		}
		if c.channels[key] == nil {
			c.channels[key] = new([2]stream)
			c.order = append(c.order, key)
		}
		c.channels[key][end].add(call)
	}
}

// compareArguments returns nil for a job that was not run with --check.
func compareArguments(job *profile.Job) *Result {
	c := &comparison{
		ranks: map[profile.Rank]*profile.Process{}, channels: map[channel]*[2]stream{}, wildcards: map[inbox][]Call{},
		members: map[uint64][]*member{}, types: map[*profile.Datatype]Data{},
	}
	for _, p := range job.Ranks {
		if p.Check != nil {
			c.ranks[p.Rank] = p
			c.addRank(p)
		}
	}
	if len(c.ranks) == 0 {
		return nil
	}
	outOfStep := map[uint64]bool{}
	for _, comm := range c.comms {
		outOfStep[comm] = !c.compareCollectives(c.members[comm])
	}
	left := map[inbox][]leftover{}
	for _, key := range c.order {
		if !key.blocks || !outOfStep[key.comm] {
			left[inbox{key.comm, key.to}] = append(left[inbox{key.comm, key.to}], c.compareMessages(key)...)
		}
	}
	for _, key := range c.order {
		c.judgeLeftovers(inbox{key.comm, key.to}, left[inbox{key.comm, key.to}])
		delete(left, inbox{key.comm, key.to})
	}
	c.Checked = min(c.Checked, c.Operations)
	return &c.Result
}

func (c *comparison) report(kind Kind, a, b Call, times uint64) {
	c.Mismatches = append(c.Mismatches, Mismatch{kind, a, b, times})
}

// cursor is a place in a stream.
type cursor struct {
	calls []Call
	used  uint64
}

func (c *cursor) left() uint64 { return c.calls[0].Repeat - c.used }

func (c *cursor) skip(n uint64) {
	c.used += n
	if c.left() == 0 {
		c.calls, c.used = c.calls[1:], 0
	}
}
