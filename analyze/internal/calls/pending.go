package calls

import (
	"cmp"
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	calltable "github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// CommNames names communicators as the report's list does.
type CommNames map[string]string

// Of takes an index of the process's Comms, and returns "" for a negative one.
func (names CommNames) Of(p *profile.Process, comm int) string {
	if comm < 0 {
		return ""
	}
	c := p.Comms[comm]
	return cmp.Or(names[fmt.Sprintf("%016x", c.ID)], c.Name, "a communicator from "+cmp.Or(c.Origin, "elsewhere"))
}

// CommNamesOf takes the names from a report that has its calls.
func CommNamesOf(r *report.Report) CommNames {
	names := CommNames{}
	for _, c := range r.MPI.Communicators {
		names[c.ID] = c.Name
	}
	return names
}

// At names a call that has not completed, by indexes of its node's Functions and Locations.
func At(p *profile.Process, function, location int) *report.CurrentCall {
	c := &report.CurrentCall{Name: p.Node.Functions[function].Name}
	if location >= 0 {
		c.Origin = frames.CallPathOf(p.Node, function, location).Origin()
	}
	return c
}

// DescribeNeed fills in with whom a call communicates.
func DescribeNeed(c *report.CurrentCall, p *profile.Process, n profile.Need, names CommNames) {
	c.Communicator = names.Of(p, n.Comm)
	peer := new(max(int(n.Peer), -1))
	switch {
	case n.Kind == profile.Send || n.Kind == profile.Receive:
		c.Tag = &n.Tag
		if n.Peer >= 0 || n.Peer == profile.PeerAny {
			c.Peer = peer
		}
	case n.Peer >= 0 && calltable.Kind(p.Node.Functions[n.Function].Kind) == calltable.Collective:
		c.Root = peer
	case n.Peer >= 0:
		c.Peer = peer
	}
}
