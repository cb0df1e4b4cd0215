package profile

import (
	"errors"
	"slices"
	"time"
)

// AnyTag is the Tag of a receive that takes any.
const AnyTag = -1

// TagClasses is the number of counts in a Lane. A message counts under its tag, modulo that.
const TagClasses = 13

// The counts of a collective's Lane: those that block, and those that do not.
const (
	Blocking    = 0
	NonBlocking = 3
)

// Need is a message or a collective that has not completed. Its indexes are those of Call.
type Need struct {
	// Kind is 0 for a request of another kind.
	Kind     EventKind `cbor:"1,keyasint,omitempty"`
	Function int       `cbor:"2,keyasint,omitempty"`
	Site     int       `cbor:"3,keyasint,omitempty"`
	Comm     int       `cbor:"4,keyasint,omitempty"`
	// Peer is a collective's root, and Tag is Blocking or NonBlocking for one.
	Peer Rank `cbor:"5,keyasint,omitempty"`
	Tag  int  `cbor:"6,keyasint,omitempty"`
	// Sequence is a non-blocking collective's number in its Lane.
	Sequence uint32 `cbor:"7,keyasint,omitempty"`
	// Buffered marks a send that may have completed without its receive.
	Buffered bool `cbor:"8,keyasint,omitempty"`
}

// Lane counts, modulo 2^32, the sends that a process has made or started to one peer, the receives
// that it has completed from one, or its collectives of one kind.
type Lane struct {
	Kind   EventKind `cbor:"1,keyasint"`
	Comm   int       `cbor:"2,keyasint,omitempty"`
	Peer   Rank      `cbor:"3,keyasint,omitempty"`
	Counts []uint32  `cbor:"4,keyasint"`
}

// Stall is what tells whether a process that does not move can be waiting for another.
type Stall struct {
	Lanes []Lane `cbor:"1,keyasint,omitempty"`
	// Requests are those that are pending. Incomplete says that there may be more, or that the lanes are out of step.
	Requests   []Need `cbor:"2,keyasint,omitempty"`
	Incomplete bool   `cbor:"3,keyasint,omitempty"`
	// FreeThreads is the number of threads outside MPI that could call it at any time.
	FreeThreads int `cbor:"4,keyasint,omitempty"`
}

// Sighting is where a thread was, Age before its process was observed.
type Sighting struct {
	// Stack indexes Node.Stacks.
	Stack  int           `cbor:"1,keyasint,omitempty"`
	Age    time.Duration `cbor:"2,keyasint,omitempty"`
	Asleep bool          `cbor:"3,keyasint,omitempty"`
	// InCall says that it was in an MPI call, which has returned since.
	InCall bool `cbor:"4,keyasint,omitempty"`
}

func (p *Process) validNeeds(needs []Need) bool {
	return !slices.ContainsFunc(needs, func(n Need) bool {
		return !p.validIndexes(n.Function, n.Site, n.Comm, n.Peer) || n.Site < 0 || n.Kind > Loose || n.Kind != 0 && n.Comm < 0 || n.Tag < AnyTag || n.Kind == Send && n.Tag < 0 ||
			n.Kind >= All && n.Tag != Blocking && n.Tag != NonBlocking
	})
}

func (p *Process) checkStall() error {
	if slices.ContainsFunc(p.Threads, func(t Thread) bool {
		return t.Open != nil && (!p.validNeeds(t.Open.Needs) || slices.ContainsFunc(t.Open.Needs, func(n Need) bool { return n.Kind == 0 })) ||
			t.Sighting != nil && !within(t.Sighting.Stack, 0, len(p.Node.Stacks))
	}) || p.Stall != nil && (!p.validNeeds(p.Stall.Requests) || slices.ContainsFunc(p.Stall.Lanes, func(l Lane) bool {
		return !within(l.Comm, 0, len(p.Comms)) || len(l.Counts) != TagClasses
	})) {
		return errors.New("what it waits for is impossible")
	}
	return nil
}
