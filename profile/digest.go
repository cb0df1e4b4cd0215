package profile

import (
	"slices"
	"time"
)

// Digest is what is often asked of a process's tables.
type Digest struct {
	// Sampled is the CPU time of all samples, and Computing that of those outside MPI.
	Sampled, Computing time.Duration
	// FoldedPeers says that there were more peers of messages than a rank keeps, and FoldedCalls that the call table was full.
	FoldedPeers, FoldedCalls bool
	// Peers is the number of ranks with which it exchanged messages, or the size of its world if they were too many to tell.
	Peers int
}

// Digest unpacks nothing, and works for a process from Load or from Open.
func (p *Process) Digest() (d Digest) {
	if p.callsArePacked() {
		d = p.packed.digest
	} else {
		d = p.digestOfCalls()
	}
	if p.samplesArePacked() {
		d.Sampled, d.Computing = p.packed.digest.Sampled, p.packed.digest.Computing
	} else {
		d.Sampled, d.Computing = p.Samples.cpuTimes()
	}
	for i := range p.Threads {
		if life := p.Threads[i].Life; life != nil {
			d.Sampled += life.Spinning + life.InRuntime + life.Retrying
		}
	}
	return d
}

func (ss Samples) cpuTimes() (all, outsideMPI time.Duration) {
	for i := range ss {
		all += ss[i].CPU
		if ss[i].Function == None {
			outsideMPI += ss[i].CPU
		}
	}
	return all, outsideMPI
}

func (p *Process) digestOfCalls() (d Digest) {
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
	d.Peers = len(slices.Compact(peers))
	if d.FoldedPeers {
		d.Peers = p.Size
	}
	d.FoldedPeers = d.FoldedPeers || d.Peers > peersKept(p.Size)
	return d
}

// FunctionTimes returns the time in each of the node's Functions, for a process from Load or from Open. It must not be changed.
func (p *Process) FunctionTimes() []time.Duration {
	if p.callsArePacked() {
		return p.packed.times
	}
	times := make([]time.Duration, len(p.Node.Functions))
	for i := range p.Calls {
		times[p.Calls[i].Function] += p.Calls[i].Time
	}
	return times
}
