package profile

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxRanks bounds the size of a world, and so the memory that a forged result can claim.
const maxRanks = 1 << 24

// sectionChecks validate the parts of a process that have a file of their own.
var sectionChecks = []func(*Process) error{
	(*Process).checkCounts,
	(*Process).checkGPU,
	(*Process).checkStates,
	(*Process).checkFiles,
	(*Process).checkOpenMP,
	(*Process).checkStall,
	(*Process).checkArguments,
	func(p *Process) error { return p.checkTrace(p.Trace) },
	(*Process).checkReplays,
}

// within reports whether i indexes a table of n elements or is a sentinel down to lowest.
func within(i, lowest, n int) bool { return i >= lowest && i < n }

func (n *Node) checkValid() error {
	for _, l := range n.Locations {
		if !within(l.Module, None, len(n.Modules)) {
			return errors.New("a location names a module that is not listed")
		}
		if !within(l.Path, 0, len(n.Paths)+1) {
			return errors.New("a location names a path that is not listed")
		}
		if l.State >= States {
			return errors.New("a location names a state that is not known")
		}
	}
	if !plausibleTimes(n.Busy...) {
		return errors.New("the times of its CPUs are impossible")
	}
	for _, tree := range []Stacks{n.Stacks, n.Paths} {
		for i, s := range tree {
			if !within(s.Caller, Truncated, i) || !within(s.Location, 0, len(n.Locations)) {
				return errors.New("a stack is impossible")
			}
		}
	}
	return n.checkKernels()
}

// CheckValid reports whether the process is consistent with itself and its Node.
// Every process that Load or Open returns is.
func (p *Process) CheckValid() error {
	p = p.unpacked()
	switch {
	case !within(p.Size, 1, maxRanks+1) || !within(int(p.Rank), 0, p.Size):
		return fmt.Errorf("rank %d of %d is impossible", p.Rank, p.Size)
	case p.Phase < Loaded || p.Phase > Aborted:
		return fmt.Errorf("phase %d is unknown", p.Phase)
	case min(p.Init, p.Wall, p.Finalize, p.MPI, p.Computing, p.BeforeInit, p.AfterFinalize, p.InWrappers, p.InSampler) < 0 || p.MPI > p.Wall:
		return errors.New("its times are impossible")
	}
	for _, c := range p.Comms {
		if !within(c.Size, 1, p.Size+maxRanks) || !within(c.LocalRank, 0, c.Size) ||
			!within(c.RemoteSize, 0, maxRanks) || !within(c.Side, 0, 2) {
			return errors.New("a communicator is impossible")
		}
	}
	for _, t := range p.Threads {
		if o := t.Open; t.MPITime < 0 || t.Usage != nil && t.Usage.CPU < 0 || o != nil && (o.Elapsed < 0 || !p.validIndexes(o.Function, o.Site, o.Comm, o.Peer)) {
			return errors.New("a thread is impossible")
		}
	}
	for i := range p.Calls {
		c := &p.Calls[i]
		if !p.validIndexes(c.Function, c.Site, c.Comm, c.Peer) || c.Thread == None ||
			!within(c.Thread, Folded, len(p.Threads)) || !within(c.SizeClass, Folded, 65) ||
			min(c.Time, c.Min, c.Max) < 0 || !p.hasRegion(c.Region) {
			return errors.New("a row of the call table is impossible")
		}
	}
	for _, s := range p.Samples {
		if !within(s.Thread, 0, len(p.Threads)) || !within(s.Stack, Truncated, len(p.Node.Stacks)) ||
			!within(s.Function, None, len(p.Node.Functions)) || s.CPU < 0 || !p.hasRegion(s.Region) || s.State >= States {
			return errors.New("a sample is impossible")
		}
	}
	for i, r := range p.Regions {
		if !within(r.Parent, 0, max(i, 1)) || !plausibleTimes(r.Wall, r.MPI, r.Computing) || r.MPI > r.Wall {
			return errors.New("a region is impossible")
		}
	}
	if t := p.Timeline; t != nil && (t.Width == 0 || !plausibleTimes(t.Width) || !plausibleTimes(t.MPI...)) {
		return errors.New("its timeline is impossible")
	}
	for _, check := range sectionChecks {
		if err := check(p); err != nil {
			return err
		}
	}
	return nil
}

// plausibleTimes reports whether durations are small enough for a few to be added up.
func plausibleTimes(ds ...time.Duration) bool {
	return !slices.ContainsFunc(ds, func(d time.Duration) bool { return d < 0 || d >= 1<<60 })
}

func (p *Process) hasRegion(i int) bool { return within(i, 0, max(len(p.Regions), 1)) }

// validIndexes reports whether the indexes of a call, and its peer, are within their tables.
func (p *Process) validIndexes(function, site, comm int, peer Rank) bool {
	return within(function, 0, len(p.Node.Functions)) &&
		site != None && within(site, Folded, len(p.Node.Locations)) &&
		within(comm, Folded, len(p.Comms)) && within(int(peer), int(PeerFolded), p.Size)
}
