package waits

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// matches holds a job's events by what they are part of, in the order in which these were first seen.
type matches struct {
	channels []*channel
	meetings []*meeting
	byKey    map[meetingKey]*meeting
	// windows holds the events of passive synchronisation, by communicator and target.
	windows map[route][]*event
}

type route struct {
	comm     uint64
	from, to profile.Rank
}

type number struct {
	tag      int32
	sequence uint32
}

func (e *event) number() number { return number{e.Tag, e.Sequence} }

// channel is the messages from one rank to another on one communicator.
type channel struct{ sender, receiver side }

// side is the events at one end of a channel.
type side struct {
	begin, end []*event
	index      map[number]*event // made when it is needed
}

func (s *side) reset() { *s = side{begin: s.begin[:0], end: s.end[:0]} }

// begun returns the event that begins a message, or nil.
func (s *side) begun(n number) *event {
	const mostSearched = 24
	if len(s.begin) <= mostSearched {
		for _, e := range slices.Backward(s.begin) {
			if e.number() == n {
				return e
			}
		}
		return nil
	}
	if s.index == nil {
		s.index = make(map[number]*event, len(s.begin))
		for _, e := range s.begin {
			s.index[e.number()] = e
		}
	}
	return s.index[n]
}

func (s *side) add(e *event) {
	if e.Begins {
		s.begin = append(s.begin, e)
	}
	if e.Ends {
		s.end = append(s.end, e)
	}
}

// meeting is one collective operation, or the end of the job.
type meeting struct {
	begin, end []*event
	// whole says that every member with a trace has kept it.
	whole bool
	// series holds the events that begin any meeting like it.
	series *series

	// What prepare finds: the root's event, the chance that the meeting was kept, and the members' usual work.
	root            *event
	chance, typical float64
	// entries holds those of begin side by side, which makes a search among many members quick.
	entries []float64
	// usable is false if nothing can be said about the waiting in it.
	usable bool
}

type meetingKey struct {
	comm uint64
	kind profile.EventKind
	number
}

func keyOfMeeting(e *event) meetingKey { return meetingKey{e.comm(), e.Kind, e.number()} }

type series struct {
	begin  []*event
	sorted bool
}

func (s *series) sort() {
	if !s.sorted {
		sortByEntry(s.begin)
		s.sorted = true
	}
}

func (a *analysis) match() *matches {
	m := &matches{windows: map[route][]*event{}}
	channels, meetings, members := map[route]*channel{}, map[meetingKey]*meeting{}, map[uint64]int{}
	allSeries, sizes := map[meetingKey]*series{}, map[uint64]int{}
	m.byKey = meetings
	channelOf := func(r route) *channel {
		if channels[r] == nil {
			channels[r] = &channel{}
			m.channels = append(m.channels, channels[r])
		}
		return channels[r]
	}
	for _, r := range a.ranks {
		forgets := r.HasMergedComms()
		for _, c := range r.Comms {
			members[c.ID]++
			if forgets && c.Freed { // a member that has kept none of its events may not list it
				sizes[c.ID] = c.Size + c.RemoteSize
			}
		}
		for i := range r.events {
			switch e := &r.events[i]; e.Kind {
			case profile.Send:
				channelOf(route{e.comm(), r.Rank, e.Peer}).sender.add(e)
			case profile.Receive:
				channelOf(route{e.comm(), e.Peer, r.Rank}).receiver.add(e)
			case profile.Access:
				target := route{comm: e.comm(), to: e.Peer}
				m.windows[target] = append(m.windows[target], e)
			case profile.All, profile.FromRoot, profile.ToRoot, profile.Loose, profile.Finalize:
				key := keyOfMeeting(e)
				found := meetings[key]
				if found == nil {
					like := meetingKey{key.comm, key.kind, number{tag: key.tag}}
					allSeries[like] = cmp.Or(allSeries[like], &series{})
					found = &meeting{series: allSeries[like]}
					meetings[key], m.meetings = found, append(m.meetings, found)
				}
				found.add(e, a.wide)
			}
		}
	}
	for key, meeting := range meetings {
		meeting.whole = len(meeting.begin) == max(members[key.comm], sizes[key.comm])
	}
	return m
}

func (m *meeting) add(e *event, wide bool) {
	if e.Begins {
		m.begin = append(m.begin, e)
	}
	// Where all block for all, hardly any call needs its series, which would be long to sort.
	if e.Begins && (!wide || !e.Ends || e.Kind != profile.All && e.Kind != profile.Finalize) {
		m.series.begin = append(m.series.begin, e)
	}
	if e.Ends {
		m.end = append(m.end, e)
	}
}
