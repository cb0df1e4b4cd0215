package x86

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Stream describes the addresses that one instruction has used, other than those of local variables.
type Stream struct {
	last, lastBase, stride uint64
	// Accesses leaves out those that repeat the last address. Bytes does not.
	Accesses, Bytes uint64
	// Irregular accesses moved by a stride that the instruction has not used lately.
	Irregular uint64
	strides   [4]uint64 // earlier ones, the latest first
	jumped    uint64    // the access that last did so by a long way
	// Low and High bound the addresses.
	Low, High     uint64
	Reused, Fresh profile.Misses
}

// caches models a first-level cache of 32 KiB, which is what most processors have.
// Such a cache is indexed by the part of the address that paging leaves alone.
type caches struct {
	sets [64][8]uint64 // lines, the most recent first
	// Lines counts the different ones that have been touched.
	Lines uint64
}

// prefetchable is the longest stride that counts as a stream.
const prefetchable = 4 * lineSize

// observe notes an access, whose address has the taint t.
func (m *Machine) observe(in *Inst, address uint64, t taint) {
	s := &in.Stream
	stride, last := address-s.last, s.last
	if s.Bytes += uint64(in.bytes); stride == 0 {
		return
	}
	s.Accesses++
	if s.last = address; stride != s.stride {
		// Nested loops take turns among a few strides. An address that was loaded gets less benefit of the doubt.
		// A computed one is irregular if it keeps jumping: a triangular loop jumps once, and a conditional access only skips ahead.
		i := slices.Index(s.strides[:], stride)
		jumps := i < 0 && stride > pageSize/4
		if s.Accesses > uint64(len(s.strides)) && (t == stale && i != 0 || jumps && s.jumped == s.Accesses-1) {
			s.Irregular++
		}
		if jumps {
			s.jumped = s.Accesses
		}
		if i >= 0 {
			copy(s.strides[1:], s.strides[:i])
		} else {
			copy(s.strides[1:], s.strides[:])
		}
		s.strides[0], s.stride = s.stride, stride
	}
	if address/lineSize != last/lineSize {
		m.reach(s, address, stride+prefetchable <= 2*prefetchable)
	}
}

// reach notes that a stream has come to another line.
func (m *Machine) reach(s *Stream, address uint64, streamed bool) {
	if s.High == 0 {
		s.Low = address
	}
	s.Low, s.High = min(s.Low, address), max(s.High, address+lineSize)
	number := address / lineSize
	set := &m.sets[number%64]
	carried := number
	for i := range set {
		if carried, set[i] = set[i], carried; carried == number {
			return
		}
	}
	misses := &s.Reused
	if p, bit := m.page(address), lineBit(address); p.touched&bit == 0 {
		misses, p.touched = &s.Fresh, p.touched|bit
		m.Lines++
	}
	if streamed {
		misses.Streamed++
	} else {
		misses.Scattered++
	}
}
