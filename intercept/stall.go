//go:build linux

package intercept

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// stalledAfter is how long a call lasts before the rank's lanes and requests are read.
const stalledAfter = 500 * time.Millisecond

// This compiles only if the library and the profile agree on the two constants.
var _ = [1]struct{}{}[layout.TagClasses^profile.TagClasses|layout.TagOfNonBlocking^profile.NonBlocking]

// collectiveKinds holds, by function, how a blocking collective meets the others.
var collectiveKinds = sync.OnceValue(func() (kinds []profile.EventKind) {
	for _, call := range calls.All() {
		kind := map[string]profile.EventKind{"ALL": profile.All, "FROM_ROOT": profile.FromRoot, "TO_ROOT": profile.ToRoot, "LOOSE": profile.Loose}[call.Rule.Pattern()]
		if slices.Contains(call.Args, "request") {
			kind = 0
		}
		kinds = append(kinds, kind)
	}
	return kinds
})

func traitsOf(function int) calls.Traits { return calls.TraitsOf(functions()[function].Name) }

// requests returns those that are active, by handle, and whether there may be more. A handle without any is persistent and idle.
func (r *Recording) requests(s *snapshot, tables *Tables, err *error) (byHandle map[uint64][]profile.Need, all []profile.Need, more bool) {
	byHandle = map[uint64][]profile.Need{}
	for _, q := range read[layout.Request](r, unsafe.Offsetof(segment.Requests), s.Requests, layout.MaxRequests, err) {
		if q.IsMessage != 0 || int(q.Key.Function) >= len(functions()) {
			continue
		}
		if _, listed := byHandle[q.Handle]; !listed {
			byHandle[q.Handle] = nil
		}
		if q.Active == 0 {
			continue
		}
		n := profile.Need{
			Function: tables.Function(int(q.Key.Function)), Site: s.site(tables, q.Key.Site, q.Key.Function), Comm: commIndex(q.Key.Comm), Peer: profile.Rank(q.Key.Peer),
		}
		switch f := q.Flow; {
		case n.Comm < 0:
		case q.Awaits == layout.AwaitsMessage || q.Awaits == layout.AwaitsReply:
			n.Kind, n.Peer, n.Tag = profile.Receive, profile.Rank(q.Source), max(int(q.Tag), profile.AnyTag)
		case traitsOf(int(q.Key.Function)).Has(calls.Buffered): // it needs no receive
		case f.Kind == layout.EventSend:
			n.Kind, n.Tag, n.Buffered = profile.Send, max(int(f.Tag), 0), f.Flags&layout.FlagSynchronous == 0
		case f.Kind >= layout.EventAll && f.Kind <= layout.EventLoose && f.Tag == layout.TagOfNonBlocking:
			n.Kind, n.Tag, n.Sequence = profile.EventKind(f.Kind), profile.NonBlocking, f.Sequence
		}
		byHandle[q.Handle] = append(byHandle[q.Handle], n)
		all = append(all, n)
	}
	return byHandle, all, s.Requests >= layout.MaxRequests
}

// needsOf describes a call that names what it waits for, but for its Function and Site.
func needsOf(comms []layout.Comm, t *layout.Thread) []profile.Need {
	n := profile.Need{Comm: int(t.CallComm), Peer: profile.Rank(t.CallPeer), Tag: max(int(t.CallTag), profile.AnyTag)}
	if n.Comm >= len(comms) {
		return nil
	}
	switch traits := traitsOf(int(t.CallFunction)); {
	case traits.Has(calls.AwaitsReceiver):
		n.Kind = profile.Send
		n.Tag = max(n.Tag, 0)
	case traits.Has(calls.AwaitsSender):
		n.Kind = profile.Receive
	case traits.Has(calls.SendsAndReceives) && !traits.Has(calls.ReturnsEarly):
		send := n
		send.Kind, send.Tag, send.Buffered = profile.Send, max(int(t.CallSendTag), 0), true
		n.Kind, n.Peer = profile.Receive, profile.Rank(t.CallSource)
		return slices.DeleteFunc([]profile.Need{n, send}, func(n profile.Need) bool { return n.Peer == profile.PeerNull })
	default:
		n.Kind, n.Tag = collectiveKinds()[t.CallFunction], profile.Blocking
		if n.Kind > profile.All && comms[n.Comm].RemoteSize > 0 {
			n.Kind = profile.Loose
		}
	}
	if n.Kind == 0 {
		return nil
	}
	return []profile.Need{n}
}

// awaitedHandles returns the first of the requests that a thread's call waits for.
func (r *Recording) awaitedHandles(s *snapshot, thread int, count int32, err *error) (handles []uint64) {
	size := 8 // of a request's handle
	if s.ABI == layout.ABIMPICH {
		size = 4
	}
	at := unsafe.Offsetof(segment.Awaited) + uintptr(thread)*unsafe.Sizeof(layout.Awaited{})
	for raw := range slices.Chunk(read[byte](r, at, uint32(min(max(count, 0), layout.MaxAwaited))*uint32(size), layout.MaxAwaited*size, err), size) {
		handles = append(handles, binary.NativeEndian.Uint64(append(slices.Clone(raw), 0, 0, 0, 0)))
	}
	return handles
}

// readAwaited fills in a call that waits for requests. One that is not listed is a small send, or of a kind that is not followed.
func (r *Recording) readAwaited(s *snapshot, thread int, open *profile.OpenCall, requests map[uint64][]profile.Need, err *error) {
	t := &s.threads[thread]
	open.Any = traitsOf(int(t.CallFunction)).Has(calls.AwaitsAny)
	open.Opaque = t.CallRequests > layout.MaxAwaited
	for _, handle := range r.awaitedHandles(s, thread, t.CallRequests, err) {
		needs, listed := requests[handle]
		if len(needs) == 1 && needs[0].Kind != 0 {
			open.Needs = append(open.Needs, needs[0])
		} else if len(needs) > 0 || !listed && handle != s.NullRequest {
			open.Opaque = true
		}
	}
}

// hasCallbacks reports whether MPI_Finalize may run code of the program, which can take any time and still communicate.
func hasCallbacks(p *profile.Process) bool {
	return slices.ContainsFunc(p.Calls, func(c profile.Call) bool {
		mayBeOnSelf := c.Comm < 0 || c.Comm >= len(p.Comms) || p.Comms[c.Comm].Size == 1
		return mayBeOnSelf && calls.TraitsOf(p.Node.Functions[c.Function].Name).Has(calls.SetsAttribute)
	})
}

// readStall says what open calls wait for. It reads more of a rank that has not moved for a while, whose tables hold still.
func (r *Recording) readStall(p *profile.Process, s *snapshot, tables *Tables) (err error) {
	stalled, free := p.Phase == profile.Finalizing && p.Finalize >= stalledAfter, 0
	for i := range min(len(s.threads), len(p.Threads)) {
		if open, t := p.Threads[i].Open, &s.threads[i]; open != nil {
			open.Needs = needsOf(s.comms, t)
			for i := range open.Needs {
				open.Needs[i].Function, open.Needs[i].Site = open.Function, open.Site
			}
			stalled = stalled || open.Elapsed >= stalledAfter
		} else if t.Ended == 0 && t.Helper == 0 && s.Concurrent != 0 && p.Phase == profile.Running {
			free++
		}
	}
	if !stalled || p.ABI == "" {
		return nil
	}
	byHandle, requests, more := r.requests(s, tables, &err)
	stall := &profile.Stall{Requests: requests, Incomplete: more || p.Lost.Events+p.Lost.Requests+p.Lost.Arguments > 0, FreeThreads: free}
	stall.Incomplete = stall.Incomplete || p.Phase == profile.Finalizing && hasCallbacks(p)
	for _, l := range read[layout.Lane](r, unsafe.Offsetof(segment.Lanes), s.Lanes, layout.MaxLanes, &err) {
		if profile.EventKind(l.Kind).IsCollective() {
			l.Peer = 0 // it holds a tag, as the place in Counts does
		}
		if l.Kind <= layout.EventLoose && int(l.Comm) < len(p.Comms) && l.Peer >= 0 {
			stall.Lanes = append(stall.Lanes, profile.Lane{
				Kind: profile.EventKind(l.Kind), Comm: int(l.Comm), Peer: profile.Rank(l.Peer), Counts: slices.Clone(l.Counts[:layout.TagClasses]),
			})
		}
	}
	awaited := map[int]profile.OpenCall{}
	for i := range min(len(s.threads), len(p.Threads)) {
		if open := p.Threads[i].Open; open != nil && open.Elapsed >= stalledAfter && traitsOf(int(s.threads[i].CallFunction)).Has(calls.AwaitsRequests) {
			filled := *open
			r.readAwaited(s, i, &filled, byHandle, &err)
			awaited[i] = filled
		}
	}
	// All of that is void if a call has begun or ended meanwhile.
	for i, now := range read[layout.Thread](r, unsafe.Offsetof(segment.Threads), uint32(len(s.threads)), layout.MaxThreads, &err) {
		if now.CallStart != s.threads[i].CallStart || now.Busy != s.threads[i].Busy {
			return err
		}
	}
	if s.Concurrent != 0 && free > 0 { // they can change the tables under us
		stall.Lanes, stall.Requests, stall.Incomplete, awaited = nil, nil, true, nil
	}
	for i, filled := range awaited {
		*p.Threads[i].Open = filled
	}
	p.Stall = stall
	return err
}
