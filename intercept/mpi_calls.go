//go:build linux

package intercept

import (
	"errors"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The Peer constants of the two packages are equal, so peers convert as they are.
var _ = [1]struct{}{}[layout.PeerNone^profile.PeerNone|layout.PeerAny^profile.PeerAny|
	layout.PeerNull^profile.PeerNull|layout.PeerOutside^profile.PeerOutside|layout.PeerFolded^profile.PeerFolded]

// readCalls fills in the threads and the call table. Open calls count up to end.
func (s *snapshot) readCalls(p *profile.Process, entries []layout.Entry, totals []layout.Counts, tables *Tables, end ticks) error {
	p.Threads = make([]profile.Thread, len(s.threads))
	p.Calls = make(profile.Calls, 0, len(entries))
	add := func(key layout.Key, counts layout.Counts) (*profile.Call, error) {
		if int(key.Function) >= len(functions()) || int(key.Thread) >= len(p.Threads) {
			return nil, errors.New("a row names an unknown function or thread")
		}
		call := s.callWith(counts)
		call.Function, call.Site = tables.Function(int(key.Function)), s.site(tables, key.Site, key.Function)
		call.Thread, call.Comm, call.Peer = int(key.Thread), commIndex(key.Comm), profile.Rank(key.Peer)
		call.Region = int(key.Region)
		call.SizeClass = sizeClass(int(key.Size))
		p.Threads[key.Thread].MPICalls += call.Calls
		p.Threads[key.Thread].MPITime += call.Time
		p.Calls = append(p.Calls, call)
		return &call, nil
	}
	for i, t := range s.threads {
		p.Threads[i] = profile.Thread{
			TID: int(t.TID), Main: t.TID != 0 && t.TID == s.PID,
			MPICalls: t.FoldedCalls, MPITime: s.duration(t.FoldedTicks),
			Helper: t.Helper != 0, Usage: usageOf(&t),
		}
		if t.CallStart == 0 || t.CallStart >= end {
			continue
		}
		open, err := add(layout.Key{
			Site: t.CallSite, Peer: t.CallPeer, Comm: t.CallComm, Function: t.CallFunction,
			Thread: uint16(i), Size: layout.SizeNone, Region: uint16(s.Region),
		}, layout.Counts{Ticks: end - t.CallStart})
		if err != nil {
			return err
		}
		p.Threads[i].Open = &profile.OpenCall{
			Function: open.Function, Site: open.Site, Comm: open.Comm, Peer: open.Peer, Elapsed: open.Time,
		}
	}
	for _, e := range entries {
		if e.Key.Writer == 0 || e.Counts == (layout.Counts{}) {
			continue // being created
		}
		if _, err := add(e.Key, e.Counts); err != nil {
			return err
		}
	}
	for function, counts := range totals {
		if counts != (layout.Counts{}) {
			call := s.callWith(counts)
			call.Function, call.Peer = tables.Function(function), profile.PeerFolded
			call.Site, call.Thread, call.Comm, call.SizeClass = profile.Folded, profile.Folded, profile.Folded, profile.Folded
			p.Calls = append(p.Calls, call)
		}
	}
	p.Calls = p.Calls.Folded(p.Rank, p.Size)
	return nil
}

func (s *snapshot) callWith(c layout.Counts) profile.Call {
	call := profile.Call{
		Calls: c.Calls, Timed: c.Timed, Time: s.duration(c.Ticks), Max: s.duration(c.Max),
		BytesSent: c.BytesSent, BytesReceived: c.BytesReceived,
		MessagesSent: c.MessagesSent, MessagesReceived: c.MessagesReceived,
	}
	if c.Timed > 0 {
		call.Min = s.duration(^c.MinInverted)
	}
	return call
}

func sizeClass(size int) int {
	if size == layout.SizeNone {
		return profile.None
	}
	return size
}

func commIndex(index uint16) int {
	switch index {
	case layout.CommNone:
		return profile.None
	case layout.CommFolded:
		return profile.Folded
	}
	return int(index)
}
