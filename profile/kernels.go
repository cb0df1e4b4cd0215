package profile

import (
	"errors"
	"math"
	"slices"
	"time"
)

// Number is a type of operand.
type Number int

// The types.
const (
	Integer Number = iota
	Half
	Single
	Double
	Extended // the x87's
)

// Mix says what some instructions do.
type Mix struct {
	Instructions uint64 `cbor:"1,keyasint,omitempty"`
	// Moves carry, rearrange, convert or compare floating-point values or vectors.
	Moves uint64 `cbor:"2,keyasint,omitempty"`
	// Arithmetic leaves out that on single integers, which every loop has.
	Arithmetic []Arithmetic `cbor:"3,keyasint,omitempty"`
}

// Arithmetic is the part of a Mix with one type and width.
type Arithmetic struct {
	Number Number `cbor:"1,keyasint,omitempty"`
	// Bits is the width of the vectors, 0 for single values, or None if the processor chooses it.
	Bits         int    `cbor:"2,keyasint,omitempty"`
	Instructions uint64 `cbor:"3,keyasint,omitempty"`
	// Flops counts each element, and a fused multiply-add twice.
	Flops uint64 `cbor:"4,keyasint,omitempty"`
}

// Add counts instructions of one kind.
func (m *Mix) Add(a Arithmetic) {
	i := slices.IndexFunc(m.Arithmetic, func(b Arithmetic) bool { return a.Number == b.Number && a.Bits == b.Bits })
	if i < 0 {
		m.Arithmetic = append(m.Arithmetic, a)
		return
	}
	m.Arithmetic[i].Instructions += a.Instructions
	m.Arithmetic[i].Flops += a.Flops
}

// Replay is a short stretch of a thread's execution, worked out again from a snapshot at its start.
// Its counts are of the instructions in the function where it starts, and not in any that this calls.
type Replay struct {
	Location int `cbor:"1,keyasint,omitempty"` // of its start; indexes Node.Locations
	Region   int `cbor:"2,keyasint,omitempty"`
	// Weight is the function's CPU time on the node for which it stands.
	Weight time.Duration `cbor:"3,keyasint,omitempty"`
	// Time is how long it took the thread. It is 0 if the replay never reached the snapshot at
	// the end, and the counts are then of a stretch of unknown length.
	Time time.Duration `cbor:"4,keyasint,omitempty"`
	Mix  Mix           `cbor:"5,keyasint,omitzero"`
	// Elsewhere counts the instructions in other functions, and Share is this one's part of the samples in all of them.
	Elsewhere uint64  `cbor:"6,keyasint,omitempty"`
	Share     float32 `cbor:"7,keyasint,omitempty"`
	// Cycles is what a model of a core would need, with all data in its first-level cache.
	Cycles uint64 `cbor:"8,keyasint,omitempty"`

	// Accesses leaves out those to local variables, and those that repeat their address.
	Accesses  uint64 `cbor:"9,keyasint,omitempty"`
	Irregular uint64 `cbor:"10,keyasint,omitempty"`
	Bytes     uint64 `cbor:"11,keyasint,omitempty"`
	// Reused and Fresh are the cache lines that miss a model of the first-level cache: those
	// that the stretch has touched before, and the others.
	Reused Misses `cbor:"12,keyasint,omitzero"`
	Fresh  Misses `cbor:"13,keyasint,omitzero"`
	// Touched is the bytes in all lines of the stretch. WorkingSet is the extent of the data that
	// it moves through, together with the earlier replays of the same function and process.
	Touched    uint64 `cbor:"14,keyasint,omitempty"`
	WorkingSet uint64 `cbor:"15,keyasint,omitempty"`
}

// Misses counts cache lines that come in a sequence which a prefetcher can follow, and the others.
type Misses struct {
	Streamed  uint64 `cbor:"1,keyasint,omitempty"`
	Scattered uint64 `cbor:"2,keyasint,omitempty"`
}

// Replaying is how replay went on a node.
type Replaying struct {
	// Problem says why there was none, or why it stopped.
	Problem string `cbor:"1,keyasint,omitempty"`
	// CPU is what it cost the collector, and Stalls what it cost the ranks.
	CPU    time.Duration `cbor:"2,keyasint,omitempty"`
	Stalls time.Duration `cbor:"3,keyasint,omitempty"`
}

// mostCounted keeps sums of a replay's counts far from overflowing.
const mostCounted = 1 << 40

func (m *Mix) valid() bool {
	return max(m.Instructions, m.Moves) < mostCounted && !slices.ContainsFunc(m.Arithmetic, func(a Arithmetic) bool {
		return !within(int(a.Number), 0, int(Extended)+1) || !within(a.Bits, None, 1<<12) || max(a.Instructions, a.Flops) >= mostCounted
	})
}

func (n *Node) checkKernels() error {
	if slices.ContainsFunc(n.Locations, func(l Location) bool { return l.Code != nil && !l.Code.valid() }) {
		return errors.New("the code of a location is impossible")
	}
	if c := n.Ceilings; c != nil {
		for _, rate := range []float64{c.Hertz, c.ScalarFlops, c.VectorFlops, c.CacheBandwidth, c.MemoryBandwidth, c.NodeBandwidth} {
			if math.IsNaN(rate) || rate != 0 && (rate < 1 || rate > 1e18) || c.Latency < 0 || c.Cores < 0 || c.VectorBits < 0 {
				return errors.New("the ceilings of the node are impossible")
			}
		}
	}
	if !plausibleTimes(n.Replaying.CPU, n.Replaying.Stalls, n.CollectorCPU) {
		return errors.New("the cost of replay is impossible")
	}
	return nil
}

func (p *Process) checkReplays() error {
	for i := range p.Replays {
		r := &p.Replays[i]
		if !within(r.Location, 0, len(p.Node.Locations)) || !p.hasRegion(r.Region) || !plausibleTimes(r.Weight, r.Time) ||
			!r.Mix.valid() || r.Mix.Instructions == 0 || !(r.Share >= 0 && r.Share <= 1) || r.Irregular > r.Accesses ||
			max(r.Elsewhere, r.Cycles, r.Accesses, r.Bytes, r.Reused.Streamed, r.Reused.Scattered, r.Fresh.Streamed, r.Fresh.Scattered) >= mostCounted {
			return errors.New("a replay is impossible")
		}
	}
	return nil
}
