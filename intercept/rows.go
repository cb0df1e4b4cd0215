//go:build linux

package intercept

import (
	"errors"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The Peer constants of the two packages are equal, so peers convert as they are.
var _ = [1]struct{}{}[layout.PeerNone^profile.PeerNone|layout.PeerAny^profile.PeerAny|
	layout.PeerNull^profile.PeerNull|layout.PeerOutside^profile.PeerOutside|layout.PeerFolded^profile.PeerFolded]

// readCalls fills in the threads and the call table. Open calls count up to end.
func (s *snapshot) readCalls(p *profile.Process, tables *Tables, end ticks) error {
	p.Threads = make([]profile.Thread, len(s.threads))
	p.Calls = make(profile.Calls, 0, len(s.entries))
	add := func(key layout.Key, counts layout.Counts) (*profile.Call, error) {
		if int(key.Function) >= len(functions()) || int(key.Thread) >= len(p.Threads) {
			return nil, errors.New("a row names an unknown function or thread")
		}
		call := s.amounts(counts)
		call.Function, call.Site = tables.Function(int(key.Function)), tables.site(s.modules, key.Site-1)
		call.Thread, call.Comm, call.Peer = int(key.Thread), commIndex(key.Comm), profile.Rank(key.Peer)
		call.Region = int(key.Region)
		if call.SizeClass = int(key.Size); key.Size == layout.SizeNone {
			call.SizeClass = profile.None
		}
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
	for _, e := range s.entries {
		if e.Key.Writer == 0 || e.Counts == (layout.Counts{}) {
			continue // being created
		}
		if _, err := add(e.Key, e.Counts); err != nil {
			return err
		}
	}
	for function, counts := range s.totals {
		if counts != (layout.Counts{}) {
			call := s.amounts(counts)
			call.Function, call.Peer = tables.Function(function), profile.PeerFolded
			call.Site, call.Thread, call.Comm, call.SizeClass = profile.Folded, profile.Folded, profile.Folded, profile.Folded
			p.Calls = append(p.Calls, call)
		}
	}
	p.Calls = p.Calls.Folded(p.Rank, p.Size)
	return nil
}

func (s *snapshot) amounts(c layout.Counts) profile.Call {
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

// usageOf returns what a thread noted as it ended, or nil.
func usageOf(t *layout.Thread) *profile.ThreadUsage {
	if t.Ended == 0 {
		return nil
	}
	u := &t.Usage
	usage := &profile.ThreadUsage{
		CPU: time.Duration(u.CPUNanos), MinorFaults: u.MinorFaults, MajorFaults: u.MajorFaults,
		VoluntarySwitches: u.VoluntarySwitches, InvoluntarySwitches: u.InvoluntarySwitches,
	}
	var cpus []int
	for cpu := range 64 * len(u.Allowed) {
		if u.Allowed[cpu/64]>>(cpu%64)&1 != 0 {
			cpus = append(cpus, cpu)
		}
	}
	usage.AllowedCPUs = strings.Join(human.Runs(cpus), ",")
	if u.Migrations >= 0 {
		usage.Migrations = new(uint64(u.Migrations))
	}
	if u.QueuedNanos >= 0 {
		usage.Queued = new(time.Duration(u.QueuedNanos))
	}
	return usage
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
