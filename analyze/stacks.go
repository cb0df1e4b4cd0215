package analyze

import (
	"iter"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Stack is a call stack of one thread, with what it cost.
type Stack struct {
	Rank int
	Host string
	// Thread indexes the rank's Threads, or is negative if that is not known.
	Thread int
	// Places runs from the innermost outwards, and is valid until the next Stack.
	Places []Place

	// Samples and CPU come from sampling, and OffCPU is estimated from it.
	Samples     uint64
	CPU, OffCPU time.Duration
	// These are exact. Their stacks hold the MPI function and its call site only.
	MPI          time.Duration
	Calls, Bytes uint64
}

// Place is one level of a stack.
type Place struct {
	// Module is empty for MPI functions, and for remarks in square brackets.
	Module  profile.Module
	Address uint64
	// Frames is never empty. Inlined functions come first.
	Frames []profile.Frame
}

// Stacks yields every stack of the report's ranks. It yields none for a report read from JSON.
func (r *Report) Stacks() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		for _, p := range r.processes {
			if !stacksOf(p, yield) {
				return
			}
		}
	}
}

func (s *Stack) addName(name string) {
	if name != "" {
		s.Places = append(s.Places, Place{Frames: []profile.Frame{{Function: name}}})
	}
}

func (s *Stack) addLocation(node *profile.Node, location int) {
	place := Place{Address: node.Locations[location].Address, Frames: framesOf(node, location)}
	if m := node.Locations[location].Module; m >= 0 {
		place.Module = node.Modules[m]
	}
	s.Places = append(s.Places, place)
}

func (s *Stack) addSampled(p *profile.Process, sample profile.Sample) {
	s.Samples, s.CPU = sample.Count, sample.CPU
	if p.Threads[sample.Thread].Helper {
		s.addName(mpiThread)
		return
	}
	if sample.Function != profile.None {
		s.addName(p.Node.Functions[sample.Function].Name)
	} else if sample.Stack < 0 {
		s.addName(unknownCode)
	}
	stack := sample.Stack
	for ; stack >= 0; stack = p.Node.Stacks[stack].Caller {
		s.addLocation(p.Node, p.Node.Stacks[stack].Location)
	}
	s.addName(rootName(stack))
}

func stacksOf(p *profile.Process, yield func(*Stack) bool) bool {
	s := &Stack{}
	begin := func(thread int) {
		*s = Stack{Rank: int(p.Rank), Host: p.Node.Host.Name, Thread: thread, Places: s.Places[:0]}
	}
	for _, sample := range p.Samples {
		begin(sample.Thread)
		if s.addSampled(p, sample); !yield(s) {
			return false
		}
	}
	for _, c := range p.Calls {
		begin(c.Thread)
		s.MPI, s.Calls, s.Bytes = c.Time, c.Calls, c.BytesSent+c.BytesReceived
		if s.addName(p.Node.Functions[c.Function].Name); c.Site >= 0 {
			s.addLocation(p.Node, c.Site)
		} else {
			s.addName(foldedCallers)
		}
		if !yield(s) {
			return false
		}
	}
	off := offCPUOf(p)
	if off == nil || *off == 0 {
		return true
	}
	begin(profile.None)
	s.OffCPU = *off
	s.addName(offCPU)
	return yield(s)
}
