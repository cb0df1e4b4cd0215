package profile

import (
	"math"
	"testing"
	"time"
)

func countedNode() *Node {
	n := &Node{
		Job: "j", Locations: []Location{{Module: None}},
		Counting: &Counting{Set: "some", Counters: []Counter{{Name: "a", PMU: "cpu", Role: RoleFlops, Weight: 4, Bits: PackedBits}}},
	}
	n.Processes = []*Process{{Node: n, Size: 1, Threads: []Thread{{Main: true}}, Counts: &Counts{
		Threads: ThreadCounts{{Folded, 0, 5, time.Second, time.Millisecond}, {0, 0, math.MaxUint64, time.Hour, time.Hour}},
		Code:    CodeCounts{{0, None, 7, 0}, {0, 0, 1 << 50, 3}}, Lost: 2,
	}}}
	return n
}

func TestImpossibleCounts(t *testing.T) {
	for i, spoil := range []func(*Node, *Counts){
		func(n *Node, _ *Counts) { n.Counting = nil },
		func(n *Node, _ *Counts) { n.Counting.Counters[0].Weight = math.NaN() },
		func(_ *Node, c *Counts) { c.Threads[0].Thread = 1 },
		func(_ *Node, c *Counts) { c.Threads[0].Counter = None },
		func(_ *Node, c *Counts) { c.Threads[0].Time = -1 },
		func(_ *Node, c *Counts) { c.Code[0].Location = 1 },
		func(_ *Node, c *Counts) { c.Code[0].Counter = 1 },
	} {
		n := countedNode()
		spoil(n, n.Processes[0].Counts)
		if n.Processes[0].CheckValid() == nil {
			t.Errorf("case %d passes", i)
		}
	}
}
