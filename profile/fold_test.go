package profile

import (
	"slices"
	"testing"
	"time"
)

// Rank 500 sends one byte to every rank, and a thousand to the first ten.
func TestFoldingKeepsTheHeaviestPeersAndTheTotals(t *testing.T) {
	const size, own, heavy = 4096, 500, 10
	var calls Calls
	for peer := range Rank(size) {
		c := Call{Peer: peer, Calls: 1, Timed: 1, Time: time.Second, Min: time.Duration(peer + 1), Max: time.Duration(peer + 1), BytesSent: 1, MessagesSent: 1}
		if peer < heavy {
			c.BytesSent = 1000
		}
		calls = append(calls, c)
	}
	folded := calls.Folded(own, size)
	i := slices.IndexFunc(folded, func(c Call) bool { return c.Peer == PeerFolded })
	const rest = size - 48
	if want := (Call{
		Peer: PeerFolded, Calls: rest, Timed: rest, Time: rest * time.Second, Min: heavy + 1, Max: size, BytesSent: rest, MessagesSent: rest,
	}); len(folded) != 48+1 || folded[i] != want {
		t.Fatalf("%d rows, and %+v", len(folded), folded[i])
	}
	for _, c := range slices.Delete(folded, i, i+1) {
		if c.Peer >= heavy && max(c.Peer-own, own-c.Peer) > (48-heavy)/2 {
			t.Errorf("peer %d is neither heavy nor near", c.Peer)
		}
	}
	if small := calls[:256]; !slices.Equal(small.Folded(0, 256), small) {
		t.Error("a world of 256 ranks was folded")
	}
}
