package calls

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// sum adds up rows of call tables.
type sum struct {
	calls, timed uint64
	// seconds is a float because 100,000 ranks overflow a Duration in a day.
	seconds                        float64
	shortest, longest              time.Duration
	sent, received                 uint64
	messagesSent, messagesReceived uint64
	// unknownMPI says that some rank's MPI library was unknown, and unknownSize that some message's size was.
	unknownMPI, unknownSize bool
}

// sumOf returns the sum of one row of a process.
func sumOf(p *profile.Process, c *profile.Call) sum {
	return sum{
		calls: c.Calls, timed: c.Timed, seconds: c.Time.Seconds(), shortest: c.Min, longest: c.Max,
		sent: c.BytesSent, received: c.BytesReceived, messagesSent: c.MessagesSent, messagesReceived: c.MessagesReceived,
		unknownMPI: p.ABI == "", unknownSize: c.MessagesReceived > 0 && c.SizeClass == profile.None,
	}
}

func (s *sum) add(o *sum) {
	if o.timed > 0 && (s.timed == 0 || o.shortest < s.shortest) {
		s.shortest = o.shortest
	}
	s.longest = max(s.longest, o.longest)
	s.calls += o.calls
	s.timed += o.timed
	s.seconds += o.seconds
	s.sent, s.received = s.sent+o.sent, s.received+o.received
	s.messagesSent, s.messagesReceived = s.messagesSent+o.messagesSent, s.messagesReceived+o.messagesReceived
	s.unknownMPI, s.unknownSize = s.unknownMPI || o.unknownMPI, s.unknownSize || o.unknownSize
}

// functionValues is what the pointers of a Function point to. A large job has millions, so they are allocated together.
type functionValues struct {
	shortest, longest, waiting float64
	sent, received             uint64
}

func (s *sum) totals() report.Totals { return s.totalsIn(new(functionValues)) }

func (s *sum) totalsIn(f *functionValues) report.Totals {
	*f = functionValues{shortest: s.shortest.Seconds(), longest: s.longest.Seconds(), sent: s.sent, received: s.received}
	t := report.Totals{Calls: s.calls, Seconds: s.seconds, UntimedCalls: s.calls - min(s.timed, s.calls)}
	if s.timed > 0 {
		t.MinSeconds, t.MaxSeconds = &f.shortest, &f.longest
	}
	if !s.unknownMPI {
		t.BytesSent = &f.sent
	}
	// If only some sizes are unknown, the known part is worth having, and a note says so.
	if !s.unknownMPI && (!s.unknownSize || s.received > 0) {
		t.BytesReceived = &f.received
	}
	return t
}

func addSums[K comparable](to, from map[K]*sum) {
	for key, s := range from {
		stats.At(to, key).add(s)
	}
}

// ByFunction keeps a sum for each MPI function.
type ByFunction map[profile.Function]*sum

// Add adds a row of a process.
func (m ByFunction) Add(p *profile.Process, c *profile.Call) {
	stats.At(m, p.Node.Functions[c.Function]).add(new(sumOf(p, c)))
}

// Merge adds all of another.
func (m ByFunction) Merge(other ByFunction) { addSums(m, other) }

// List returns the functions, the longest first.
func (m ByFunction) List() []report.Function {
	list := make([]report.Function, 0, len(m))
	for f, s := range m {
		list = append(list, report.Function{Name: f.Name, Kind: f.Kind, Totals: s.totals()})
	}
	slices.SortFunc(list, func(a, b report.Function) int { return stats.LongestFirst(a.Seconds, b.Seconds, a.Name, b.Name) })
	return list
}
