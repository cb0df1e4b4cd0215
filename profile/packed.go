package profile

import (
	"slices"
	"time"
)

// packed is the large tables of a process as they are stored, which is a fifth of their size as rows.
type packed struct {
	calls, samples, code []byte
	times                []time.Duration
	Digest
}

// Digest is what is often asked of a process's tables.
type Digest struct {
	// Sampled is the CPU time of all samples, and Computing that of those outside MPI.
	Sampled, Computing time.Duration
	// FoldedPeers says that there were more peers of messages than a rank keeps, and FoldedCalls that the call table was full.
	FoldedPeers, FoldedCalls bool
	// Peers is the number of ranks with which it exchanged messages, or the size of its world if they were too many to tell.
	Peers int
}

// Digest works for a process from Load or from Open.
func (p *Process) Digest() (d Digest) {
	if p.packed != nil {
		return p.packed.Digest
	}
	for i := range p.Samples {
		if d.Sampled += p.Samples[i].CPU; p.Samples[i].Function == None {
			d.Computing += p.Samples[i].CPU
		}
	}
	var room [64]Rank
	peers := room[:0]
	for i := range p.Calls {
		switch c := &p.Calls[i]; {
		case c.Site == Folded:
			d.FoldedCalls = true
		case c.MessagesSent+c.MessagesReceived == 0:
		case c.Peer == PeerFolded:
			d.FoldedPeers = true
		case c.Peer >= 0 && !slices.Contains(peers[max(len(peers)-8, 0):], c.Peer):
			peers = append(peers, c.Peer)
		}
	}
	slices.Sort(peers)
	if d.Peers = len(slices.Compact(peers)); d.FoldedPeers {
		d.Peers = p.Size
	}
	d.FoldedPeers = d.FoldedPeers || d.Peers > peersKept(p.Size)
	return d
}

// FunctionTimes returns the time in each of the node's Functions, for a process from Load or from Open. It must not be changed.
func (p *Process) FunctionTimes() []time.Duration {
	if p.packed != nil {
		return p.packed.times
	}
	times := make([]time.Duration, len(p.Node.Functions))
	for i := range p.Calls {
		times[p.Calls[i].Function] += p.Calls[i].Time
	}
	return times
}

// SetTables replaces the calls and the samples by copies of these, which are packed if the process is.
func (p *Process) SetTables(calls Calls, samples Samples) {
	if p.packed == nil {
		p.Calls, p.Samples = slices.Clone(calls), slices.Clone(samples)
		return
	}
	plain := &Process{Node: p.Node, Size: p.Size, Calls: calls, Samples: samples}
	p.packed = &packed{code: p.packed.code, times: plain.FunctionTimes(), Digest: plain.Digest()}
	p.packed.calls, _ = calls.MarshalBinary() // neither can fail
	p.packed.samples, _ = samples.MarshalBinary()
}

// DropCalls frees the call table of a process from Open, which then has none. Its Digest stays as it was.
func (p *Process) DropCalls() {
	if p.packed != nil {
		p.packed.calls = nil
	}
}

// Reader gives the large tables of a process from Load or from Open. A table must not be changed, and is
// valid until the next call of the same method. The zero value is ready for use, by one goroutine.
type Reader struct {
	calls   unpacker[Call]
	samples unpacker[Sample]
	code    unpacker[CodeCount]
	moments unpacker[Moment]
}

// unpacker holds the last table that it has read.
type unpacker[T any] struct {
	of   *byte
	rows []T
}

func (u *unpacker[T]) read(data []byte, decode func([]T, []byte) ([]T, error)) []T {
	if len(data) == 0 {
		return nil
	}
	if u.of != &data[0] {
		u.rows, _ = decode(u.rows, data) // Open has checked it
		u.of = &data[0]
	}
	return u.rows
}

// Calls returns p.Calls.
func (r *Reader) Calls(p *Process) Calls {
	if p.packed == nil {
		return p.Calls
	}
	return r.calls.read(p.packed.calls, decodeCalls)
}

// Samples returns p.Samples.
func (r *Reader) Samples(p *Process) Samples {
	if p.packed == nil {
		return p.Samples
	}
	return r.samples.read(p.packed.samples, decodeSamples)
}

// Code returns p.Counts.Code, or nil if there are no counts.
func (r *Reader) Code(p *Process) CodeCounts {
	switch {
	case p.Counts == nil:
		return nil
	case p.packed == nil:
		return p.Counts.Code
	}
	return r.code.read(p.packed.code, decodeCode)
}

// Moments returns t.Moments.
func (r *Reader) Moments(t *Trace) Moments {
	if t.packed == nil {
		return t.Moments
	}
	return r.moments.read(t.packed, decodeMoments)
}

func decodeCode(into []CodeCount, data []byte) ([]CodeCount, error) {
	return decodeRows(into, data, 4, func(c *CodeCount, r []int64) { *c = CodeCount{int(r[0]), int(r[1]), uint64(r[2]), uint64(r[3])} })
}
