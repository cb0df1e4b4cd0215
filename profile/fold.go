package profile

import (
	"cmp"
	"maps"
	"slices"
)

// EventsKept returns how many events of a rank are stored and analysed in a world of the given size.
func EventsKept(size int) int { return max(1<<17/max(size, 1), 64) }

// peersKept is every peer in a world of up to 256 ranks, and always enough for a 27-point stencil.
func peersKept(size int) int { return max(1<<16/max(size, 1), 48) }

// Folded returns the table of a rank in a world of the given size, with no more peers than such a rank keeps:
// those with which it exchanged the most. The other rows are added up under PeerFolded, so totals stay as they are.
func (cs Calls) Folded(rank Rank, size int) Calls {
	kept := cs.heaviestPeers(rank, peersKept(size))
	if kept == nil {
		return cs
	}
	var folded Calls
	index := map[[6]int]int{}
	for _, c := range cs {
		if c.Peer >= 0 && !kept[c.Peer] {
			c.Peer = PeerFolded
		}
		if c.Peer == PeerFolded {
			key := [...]int{c.Function, c.Site, c.Thread, c.Comm, c.SizeClass, c.Region}
			if i, seen := index[key]; seen {
				folded[i].add(&c)
				continue
			}
			index[key] = len(folded)
		}
		folded = append(folded, c)
	}
	return folded
}

// heaviestPeers returns nil if there are no more than so many. Among equals, the nearest ranks come first.
func (cs Calls) heaviestPeers(rank Rank, most int) map[Rank]bool {
	// Most tables have few peers, and counting them by a hash spares those the rest.
	var seen [1 << 10]Rank
	var changes int
	for i := range cs {
		if peer := cs[i].Peer; peer >= 0 {
			if slot := &seen[uint32(peer)*0x9e3779b9>>22]; *slot != peer+1 {
				*slot = peer + 1
				changes++
			}
		}
	}
	if changes <= most {
		return nil
	}
	type load struct{ bytes, messages uint64 }
	loads := map[Rank]load{}
	for i := range cs {
		if c := &cs[i]; c.Peer >= 0 {
			l := loads[c.Peer]
			if messages := c.MessagesSent + c.MessagesReceived; messages > 0 {
				l = load{l.bytes + c.BytesSent + c.BytesReceived, l.messages + messages}
			}
			loads[c.Peer] = l
		}
	}
	if len(loads) <= most {
		return nil
	}
	kept := map[Rank]bool{}
	for _, peer := range slices.SortedFunc(maps.Keys(loads), func(a, b Rank) int {
		x, y := loads[a], loads[b]
		return cmp.Or(cmp.Compare(y.bytes, x.bytes), cmp.Compare(y.messages, x.messages),
			cmp.Compare(max(a-rank, rank-a), max(b-rank, rank-b)), cmp.Compare(a, b))
	})[:most] {
		kept[peer] = true
	}
	return kept
}

func (c *Call) add(other *Call) {
	if other.Timed > 0 && (c.Timed == 0 || other.Min < c.Min) {
		c.Min = other.Min
	}
	c.Calls += other.Calls
	c.Timed += other.Timed
	c.Time += other.Time
	c.Max = max(c.Max, other.Max)
	c.BytesSent, c.BytesReceived = c.BytesSent+other.BytesSent, c.BytesReceived+other.BytesReceived
	c.MessagesSent, c.MessagesReceived = c.MessagesSent+other.MessagesSent, c.MessagesReceived+other.MessagesReceived
}
