package analyze

import (
	"iter"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// BreakdownFrame is a function as one chain of callers reaches it.
type BreakdownFrame struct {
	// Caller indexes Frames, or is profile.None.
	Caller   int
	Function string
	// Kind is "code", "mpi", "off-cpu", or "remark" for what stands in for unknown frames.
	Kind string
}

// BreakdownSample is the time in which a frame was the innermost.
type BreakdownSample struct {
	// Thread indexes the rank's Threads, and Line the Lines. Each is negative if it is not known.
	Thread, Scope, Frame, Line int
	Seconds                    float64
}

// stackEnd is the innermost frame and line of one of a node's stacks.
type stackEnd struct {
	frame, line int32
	known       bool
}

func (b *Breakdown) frame(caller int, function, kind string) int {
	return b.frames.number(&b.Frames, BreakdownFrame{caller, function, kind})
}

// stack names a stack as the hotspots do, so that both agree on every function's time.
func (b *Breakdown) stack(node *profile.Node, stack int) stackEnd {
	if stack < 0 {
		end := stackEnd{frame: profile.None, line: profile.None}
		if name := rootName(stack); name != "" {
			end.frame = int32(b.frame(profile.None, name, "remark"))
		}
		return end
	}
	if b.stacks[node] == nil {
		b.stacks[node] = make([]stackEnd, len(node.Stacks))
	}
	end := &b.stacks[node][stack]
	if !end.known {
		frame, frames := int(b.stack(node, node.Stacks[stack].Caller).frame), ownFrames(framesOf(node, node.Stacks[stack].Location))
		for _, f := range slices.Backward(frames) {
			frame = b.frame(frame, f.Function, "code")
		}
		if *end = (stackEnd{int32(frame), profile.None, true}); frames[0].Line > 0 {
			end.line = int32(b.lines.number(&b.Lines, frames[0]))
		}
	}
	return *end
}

// Samples yields a rank's sampled CPU time, and then an estimate of its time off the CPU, which is in no region.
func (b *Breakdown) Samples(rank int) iter.Seq[BreakdownSample] {
	p := b.report.processes[rank]
	return func(yield func(BreakdownSample) bool) {
		scopes := b.scopesOf(p)
		for _, s := range p.Samples {
			row := BreakdownSample{Thread: s.Thread, Scope: scopes[s.Region], Line: profile.None, Seconds: s.CPU.Seconds()}
			switch end := b.stack(p.Node, s.Stack); {
			case p.Threads[s.Thread].Helper:
				row.Frame = b.frame(profile.None, mpiThread, "mpi")
			case s.Function != profile.None:
				row.Frame = b.frame(int(end.frame), p.Node.Functions[s.Function].Name, "mpi")
			case s.Stack < 0:
				row.Frame = b.frame(int(end.frame), unknownCode, "remark")
			default:
				row.Frame, row.Line = int(end.frame), int(end.line)
			}
			if !yield(row) {
				return
			}
		}
		if off := b.report.Ranks[rank].OffCPUSeconds; off != nil && *off > 0 {
			yield(BreakdownSample{Thread: profile.None, Frame: b.frame(profile.None, offCPU, "off-cpu"), Line: profile.None, Seconds: *off})
		}
	}
}
