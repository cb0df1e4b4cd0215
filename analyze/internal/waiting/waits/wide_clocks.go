package waits

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A host's clock is fitted to those of so many hosts that send to it, each by about so many messages.
const mostSenders, mostMessages = 32, 96

// wideClocks converts the times of a wide job. The error of a host's clock adds up along the chain of hosts
// that ties it to the first, and two neighbours may hang on different chains. So a message is timed by
// the fit of just the two hosts that it passed between, where that is better.
type wideClocks struct {
	job []*clock
	// pairs holds the clocks that convert to a host's, by the other host.
	pairs []map[int]*clock
}

func (a *analysis) alignWide(m *matches) *wideClocks {
	if a.hosts == 1 {
		return nil
	}
	ranksOn := make([][]*rank, a.hosts)
	for _, r := range a.ranks {
		ranksOn[r.host] = append(ranksOn[r.host], r)
	}
	arrivals := make([][]arrival, a.hosts)
	parallel.Each(a.hosts, func(d *desk, host int) { arrivals[host] = a.arrivalsAt(d, ranksOn[host]) })
	bs := newBounds(a.hosts)
	for host, list := range arrivals {
		for _, m := range list {
			bs.precedes(m.from, m.sent, host, m.received, m.hint)
		}
		arrivals[host] = nil
	}
	c := &wideClocks{pairs: make([]map[int]*clock, a.hosts)}
	parallel.For(a.hosts, func(host int) {
		c.pairs[host] = map[int]*clock{}
		for other := range bs[host] {
			c.pairs[host][other] = &clock{lines: bestFit(slices.Clone(bs[other][host]))}
		}
	})
	bs.addMeetings(m.meetings, true)
	c.job = clocksOf(bs, a.ranks[0].Trace.Covers.Seconds())
	parallel.For(len(a.ranks), func(i int) {
		for j := range a.ranks[i].events {
			c.toJob(&a.ranks[i].events[j])
		}
	})
	return c
}

// arrivalsAt returns some of the messages that the ranks of one host got from others.
func (a *analysis) arrivalsAt(d *desk, ranks []*rank) (list []arrival) {
	counts := map[int]int{}
	for _, r := range ranks {
		d.open(r)
		a.channels(d, func(peer *rank, kind profile.EventKind) bool {
			if kind != profile.Receive || peer == nil || peer.host == r.host {
				return false
			}
			n, known := counts[peer.host]
			return n < mostMessages && (known || len(counts) < mostSenders)
		}, func(peer *rank) {
			before := len(list)
			list = d.appendArrivals(list)
			counts[peer.host] += len(list) - before
		})
	}
	return list
}

// toJob puts an event on the job's clock.
func (c *wideClocks) toJob(e *event) {
	if c != nil {
		c.job[e.rank.host].convertEvent(e)
	}
}

// toJobBy does so for an event that is only compared with those of one host.
func (c *wideClocks) toJobBy(host int, e *event) {
	if c == nil {
		return
	}
	direct := *e
	if c.toJob(e); e.rank.host == host {
		return
	}
	if pair := c.pairs[host][e.rank.host]; pair != nil {
		pair.convertEvent(&direct)
		paired := direct.blur
		if c.job[host].convertEvent(&direct); paired < e.blur+direct.blur {
			e.entry, e.exit, e.blur, e.paired = direct.entry, direct.exit, paired, true
		}
	}
}
