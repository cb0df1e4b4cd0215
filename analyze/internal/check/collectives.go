package check

import (
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// member is a rank's collectives on a communicator.
type member struct {
	*profile.Process
	comm profile.Comm
	stream
	at cursor
}

func functionName(c Call) string { return c.Node.Functions[c.Function].Name }

// oddOneOut returns the first call whose key is not the most common one, and a call with that.
func oddOneOut[K comparable](calls []Call, key func(Call) K) (other, usual Call, found bool) {
	votes, best := map[K]int{}, key(calls[0])
	for _, c := range calls {
		votes[key(c)]++
		if votes[key(c)] > votes[best] {
			best = key(c)
		}
	}
	i := slices.IndexFunc(calls, func(c Call) bool { return key(c) != best })
	if i < 0 {
		return other, usual, false
	}
	return calls[i], calls[slices.IndexFunc(calls, func(c Call) bool { return key(c) == best })], true
}

// compareCollectives goes through a communicator's in step. It stops, and returns false, where the members part ways.
func (c *comparison) compareCollectives(members []*member) bool {
	for _, m := range members {
		m.at = cursor{calls: m.calls}
	}
	comm := members[0].comm
	for {
		var calls []Call
		var absent *member
		n := uint64(math.MaxUint64)
		for _, m := range members {
			if len(m.at.calls) > 0 {
				calls = append(calls, m.at.calls[0])
				n = min(n, m.at.left())
			} else if absent == nil && recordedToEnd(m.Process) {
				absent = m
			}
		}
		if calls == nil {
			return true
		}
		if len(calls) > 1 || comm.Size+comm.RemoteSize == 1 {
			c.Checked += n * uint64(len(calls))
		}
		if a, b, found := oddOneOut(calls, functionName); found {
			c.report(Function, b, a, 1)
			return false
		}
		// A rank may yet call it from a callback of MPI_Finalize, if it has any.
		if absent != nil && (absent.Phase == profile.Finalized || absent.Stall != nil && !absent.Stall.Incomplete) {
			c.report(Absent, calls[0], Call{Process: absent.Process}, 1)
			return false
		}
		if !c.compareRoots(calls, comm, n) {
			return false
		}
		c.compareData(calls, n)
		for _, m := range members {
			if len(m.at.calls) > 0 {
				m.at.skip(n)
			}
		}
	}
}

// compareRoots leaves an intercommunicator alone, whose members name the root in three ways.
func (c *comparison) compareRoots(calls []Call, comm profile.Comm, n uint64) bool {
	if root := calls[0].Tag; comm.RemoteSize > 0 || root == profile.NoRoot {
		return true
	} else if a, b, found := oddOneOut(calls, func(c Call) int { return c.Tag }); found {
		c.report(Root, b, a, n)
	} else if root < 0 || root >= comm.Size {
		c.report(NoSuchRoot, calls[0], Call{}, n)
	} else {
		return true
	}
	return false
}

func (c *comparison) compareData(calls []Call, n uint64) {
	if reducing := slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return c.Op == 0 }); len(reducing) > 1 {
		if a, b, found := oddOneOut(reducing, func(c Call) int { return c.Op }); found {
			c.report(Operation, b, a, n)
		}
	}
	var first *Call
	for _, call := range calls {
		for _, given := range call.Argument.Data {
			call.Data = c.dataOf(call.Process, given)
			if given.Count < 0 || !call.Data.known || call.Data.packed {
				continue
			}
			if first == nil {
				first = new(call)
			} else if kind := differ(first.Data, call.Data, true); kind != 0 {
				c.report(kind, *first, call, n)
				return
			}
		}
	}
}
