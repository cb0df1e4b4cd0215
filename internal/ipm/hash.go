package ipm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// entry is a row of IPM's hash table: some calls of one function with one size and one peer.
type entry struct {
	entryKey
	calls                uint64
	seconds, least, most float64
}

type entryKey struct {
	bytes uint64
	peer  profile.Rank
}

// bytesOf returns a row's part in IPM's one figure of bytes: what was sent, or else what was received.
func bytesOf(function string, row *profile.Call) uint64 {
	if row.BytesSent > 0 || calls.TraitsOf(function).Has(calls.SendsAndReceives) {
		return row.BytesSent
	}
	return row.BytesReceived
}

// hashTable collects the entries of one function.
type hashTable map[entryKey]*entry

// add spreads bytes over calls. Where they do not divide, some calls get
// one byte more, so that size times count still adds up to what was moved.
func (t hashTable) add(peer profile.Rank, calls, bytes uint64, times *entry) {
	if calls == 0 {
		return
	}
	switch peer {
	case profile.PeerNone, profile.PeerAny, profile.PeerNull:
		peer = 0 // as in IPM
	case profile.PeerOutside, profile.PeerFolded:
		peer = -1 // these have bytes, which rank 0 did not get
	}
	for extra, n := range []uint64{calls - bytes%calls, bytes % calls} {
		if n == 0 {
			continue
		}
		key := entryKey{bytes/calls + uint64(extra), peer}
		if t[key] == nil {
			t[key] = &entry{entryKey: key}
		}
		t[key].merge(&entry{calls: n, seconds: times.seconds * float64(n) / float64(times.calls), least: times.least, most: times.most})
	}
}

func (e *entry) merge(other *entry) {
	if other.calls > 0 && (e.calls == 0 || other.least < e.least) {
		e.least = other.least
	}
	e.calls += other.calls
	e.seconds += other.seconds
	e.most = max(e.most, other.most)
}

func timesOf(row *profile.Call) *entry {
	e := &entry{calls: row.Calls, seconds: row.Time.Seconds(), least: row.Min.Seconds(), most: row.Max.Seconds()}
	if row.Timed == 0 && row.Calls > 0 {
		e.least = e.seconds / float64(row.Calls)
		e.most = e.least
	}
	return e
}

// entriesFor turns one function's rows into entries with the same calls and bytes.
// The size of a non-blocking receive is in a row without calls, so each such message takes one of the calls that had no size.
func entriesFor(function string, rows []*profile.Call) []*entry {
	t := hashTable{}
	var all, unsized entry
	var late []*profile.Call
	var bytes, messages uint64
	for _, row := range rows {
		all.merge(timesOf(row))
		bytes += bytesOf(function, row)
		if row.Calls == 0 && bytesOf(function, row) > 0 {
			late = append(late, row)
			messages += messagesOf(row)
		}
	}
	for _, row := range rows {
		if late != nil && bytesOf(function, row) == 0 {
			unsized.merge(timesOf(row))
		} else {
			t.add(row.Peer, row.Calls, bytesOf(function, row), timesOf(row))
		}
	}
	if messages > unsized.calls { // one call, such as MPI_Startall, stands for several messages
		clear(t)
		t.add(profile.PeerFolded, all.calls, bytes, &all)
	} else {
		for _, row := range late {
			t.add(row.Peer, messagesOf(row), bytesOf(function, row), &unsized)
		}
		t.add(profile.PeerNone, unsized.calls-messages, 0, &unsized)
	}
	return slices.SortedFunc(maps.Values(t), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(a.peer, b.peer))
	})
}

func messagesOf(row *profile.Call) uint64 { return max(row.MessagesSent, row.MessagesReceived, 1) }
