package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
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

func (s *sum) merge(o *sum) {
	if o.timed > 0 && (s.timed == 0 || o.least < s.least) {
		s.least = o.least
	}
	s.most = max(s.most, o.most)
	s.calls, s.timed, s.seconds = s.calls+o.calls, s.timed+o.timed, s.seconds+o.seconds
	s.sent, s.received = s.sent+o.sent, s.received+o.received
	s.messagesSent, s.messagesReceived = s.messagesSent+o.messagesSent, s.messagesReceived+o.messagesReceived
	s.blind, s.unsized = s.blind || o.blind, s.unsized || o.unsized
}

// figures is what the pointers of a Function point to. A large job has millions, so they are allocated together.
type figures struct {
	least, most, waiting float64
	sent, received       uint64
}

func (s *sum) totals() report.Totals { return s.totalsIn(new(figures)) }

func (s *sum) totalsIn(f *figures) report.Totals {
	*f = figures{least: s.least.Seconds(), most: s.most.Seconds(), sent: s.sent, received: s.received}
	t := report.Totals{Calls: s.calls, Seconds: s.seconds, UntimedCalls: s.calls - min(s.timed, s.calls)}
	if s.timed > 0 {
		t.MinSeconds, t.MaxSeconds = &f.least, &f.most
	}
	if !s.blind {
		t.BytesSent = &f.sent
	}
	// If only some sizes are unknown, the known part is worth having, and a note says so.
	if !s.blind && (!s.unsized || s.received > 0) {
		t.BytesReceived = &f.received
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

func (m sums[K]) merge(other sums[K]) {
	for key, s := range other {
		m.at(key).merge(s)
	}
}

// group returns the inner map for a key, making it if need be.
func group[K, I comparable, V any, M ~map[I]V](m map[K]M, key K) M {
	if m[key] == nil {
		m[key] = M{}
	}
	return m[key]
}

type byFunction sums[profile.Function]

func (m byFunction) at(f profile.Function) *sum { return sums[profile.Function](m).at(f) }

func (m byFunction) add(p *profile.Process, c *profile.Call) {
	m.at(p.Node.Functions[c.Function]).add(p, c)
}

func (m byFunction) merge(other byFunction) {
	sums[profile.Function](m).merge(sums[profile.Function](other))
}

// list returns the functions, the longest first.
func (m byFunction) list() []report.Function {
	list := make([]report.Function, 0, len(m))
	for f, s := range m {
		list = append(list, report.Function{Name: f.Name, Kind: f.Kind, Totals: s.totals()})
	}
	slices.SortFunc(list, func(a, b report.Function) int { return longestFirst(a.Seconds, b.Seconds, a.Name, b.Name) })
	return list
}

// longestFirst orders two things by their times, and else by their names.
func longestFirst(a, b float64, nameOfA, nameOfB string) int {
	if a != b {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(nameOfA, nameOfB)
}
