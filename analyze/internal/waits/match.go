package waits

import (
	"cmp"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// matches holds a job's events by what they are part of, in the order in which these were first seen.
type matches struct {
	channels []*channel
	meetings []*meeting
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
	begun      map[number]*event
}

func (s *side) add(e *event) {
	if e.Begins {
		s.begin, s.begun[e.number()] = append(s.begin, e), e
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
}

type series struct {
	begin  []*event
	sorted bool
}

func (a *analysis) match() *matches {
	type meetingKey struct {
		comm uint64
		kind profile.EventKind
		number
	}
	m := &matches{windows: map[route][]*event{}}
	channels, meetings, members := map[route]*channel{}, map[meetingKey]*meeting{}, map[uint64]int{}
	allSeries := map[meetingKey]*series{}
	channelOf := func(r route) *channel {
		if channels[r] == nil {
			channels[r] = &channel{side{begun: map[number]*event{}}, side{begun: map[number]*event{}}}
			m.channels = append(m.channels, channels[r])
		}
		return channels[r]
	}
	for _, r := range a.ranks {
		for _, c := range r.Comms {
			members[c.ID]++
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
				key := meetingKey{e.comm(), e.Kind, e.number()}
				if meetings[key] == nil {
					like := meetingKey{key.comm, key.kind, number{tag: key.tag}}
					allSeries[like] = cmp.Or(allSeries[like], &series{})
					meetings[key] = &meeting{series: allSeries[like]}
					m.meetings = append(m.meetings, meetings[key])
				}
				meetings[key].add(e)
			}
		}
	}
	for key, meeting := range meetings {
		meeting.whole = len(meeting.begin) == members[key.comm]
	}
	return m
}

func (m *meeting) add(e *event) {
	if e.Begins {
		m.begin, m.series.begin = append(m.begin, e), append(m.series.begin, e)
	}
	if e.Ends {
		m.end = append(m.end, e)
	}
}
