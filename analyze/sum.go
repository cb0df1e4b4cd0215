package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// sum adds up rows of call tables.
type sum struct {
	calls, timed uint64
	// seconds is a float because 100,000 ranks overflow a Duration in a day.
	seconds                        float64
	least, most                    time.Duration
	sent, received                 uint64
	messagesSent, messagesReceived uint64
	// blind says that some rank's MPI was unknown, and unsized that a message's size was.
	blind, unsized bool
}

func (s *sum) add(p *profile.Process, c *profile.Call) {
	if c.Timed > 0 && (s.timed == 0 || c.Min < s.least) {
		s.least = c.Min
	}
	s.most = max(s.most, c.Max)
	s.calls, s.timed, s.seconds = s.calls+c.Calls, s.timed+c.Timed, s.seconds+c.Time.Seconds()
	s.sent, s.received = s.sent+c.BytesSent, s.received+c.BytesReceived
	s.messagesSent, s.messagesReceived = s.messagesSent+c.MessagesSent, s.messagesReceived+c.MessagesReceived
	s.blind = s.blind || p.ABI == ""
	s.unsized = s.unsized || c.MessagesReceived > 0 && c.SizeClass == profile.None
}

func (s *sum) totals() Totals {
	t := Totals{Calls: s.calls, Seconds: s.seconds}
	if s.timed > 0 {
		t.MinSeconds, t.MaxSeconds = new(s.least.Seconds()), new(s.most.Seconds())
	}
	if !s.blind {
		t.BytesSent = new(s.sent)
	}
	// If only some sizes are unknown, the known part is worth having, and a note says so.
	if !s.blind && (!s.unsized || s.received > 0) {
		t.BytesReceived = new(s.received)
	}
	return t
}

// sums keeps a sum for each key.
type sums[K comparable] map[K]*sum

func (m sums[K]) at(key K) *sum {
	s := m[key]
	if s == nil {
		s = new(sum)
		m[key] = s
	}
	return s
}

// group returns the inner map for a key, making it if need be.
func group[K, I comparable, V any, M ~map[I]V](m map[K]M, key K) M {
	if m[key] == nil {
		m[key] = M{}
	}
	return m[key]
}

type byFunction sums[profile.Function]

func (m byFunction) add(p *profile.Process, c *profile.Call) {
	sums[profile.Function](m).at(p.Node.Functions[c.Function]).add(p, c)
}

// list returns the functions, the longest first.
func (m byFunction) list() []Function {
	list := make([]Function, 0, len(m))
	for f, s := range m {
		list = append(list, Function{Name: f.Name, Kind: f.Kind, Totals: s.totals()})
	}
	slices.SortFunc(list, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Name, b.Name))
	})
	return list
}
