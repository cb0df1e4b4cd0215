package rows

import (
	"iter"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/blocked"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/states"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// stackEnd is the innermost frame and line of one of a node's stacks.
type stackEnd struct {
	frame, line int32
	known       bool
	inPython    bool // the line is Python's
}

func (b *rowSource) frame(caller int, function string, kind breakdown.Kind) int {
	f := breakdown.Frame{Caller: caller, Function: function, Kind: kind}
	return stats.IndexOf(&b.Frames, b.frames, f, f)
}

// stack names a stack as the hotspots do, so that both agree on every function's time.
func (b *rowSource) stack(node *profile.Node, stack int) stackEnd {
	if stack < 0 {
		end := stackEnd{frame: profile.None, line: profile.None}
		if name := frames.RootName(stack); name != "" {
			end.frame = int32(b.frame(profile.None, name, breakdown.Remark))
		}
		return end
	}
	if b.stacks[node] == nil {
		b.stacks[node] = make([]stackEnd, len(node.Stacks))
	}
	end := &b.stacks[node][stack]
	if !end.known {
		caller := b.stack(node, node.Stacks[stack].Caller)
		frame := int(caller.frame)
		inlined := frames.WithoutHeaders(frames.At(node, node.Stacks[stack].Location))
		for _, f := range slices.Backward(inlined) {
			frame = b.frame(frame, f.Function, breakdown.Code)
		}
		*end = stackEnd{int32(frame), profile.None, true, false}
		if inlined[0].Line > 0 {
			end.line = int32(stats.IndexOf(&b.Lines, b.lines, inlined[0], inlined[0]))
			module := node.Locations[node.Stacks[stack].Location].Module
			end.inPython = module != profile.None && node.Modules[module].Kind.IsPython()
		} else if caller.inPython { // time in NumPy shows under the line that called it
			end.line, end.inPython = caller.line, true
		}
	}
	return *end
}

func (b *rowSource) Samples(rank int) iter.Seq[breakdown.Sample] {
	p := b.scope.Ranks[rank]
	return func(yield func(breakdown.Sample) bool) {
		scopes := b.scopesOf(p)
		for _, s := range b.tables.Samples(p) {
			row := breakdown.Sample{Thread: s.Thread, Scope: scopes[s.Region], Line: profile.None, Seconds: s.CPU.Seconds()}
			switch end := b.stack(p.Node, s.Stack); {
			case p.Threads[s.Thread].Helper:
				row.Frame = b.frame(profile.None, frames.MPIThread, breakdown.MPI)
			case s.Function != profile.None:
				row.Frame = b.frame(int(end.frame), p.Node.Functions[s.Function].Name, breakdown.MPI)
			case s.Stack < 0:
				row.Frame = b.frame(int(end.frame), frames.UnknownCode, breakdown.Remark)
			default:
				row.Frame, row.Line = int(end.frame), int(end.line)
			}
			if !yield(row) {
				return
			}
		}
		pieces, explained := blocked.Pieces(p, p != b.scope.View.Original[p.Rank], &b.tables)
		for _, piece := range pieces {
			if piece.Time > 0 && !yield(b.blockedRow(p.Node, piece, scopes)) {
				return
			}
		}
		if off := b.report.Ranks[rank].OffCPUSeconds; off != nil && *off > explained.Seconds() {
			frame := b.frame(profile.None, frames.OffCPU, breakdown.OffCPU)
			yield(breakdown.Sample{Thread: profile.None, Frame: frame, Line: profile.None, Seconds: *off - explained.Seconds()})
		}
	}
}

// blockedRow ends the piece's path in a frame of its own, so that the self time of every function stays its CPU time.
func (b *rowSource) blockedRow(node *profile.Node, piece states.Piece, scopes []int) breakdown.Sample {
	caller := int(b.stack(node, piece.Stack).frame)
	if piece.Name != "" {
		caller = b.frame(caller, piece.Name, breakdown.Remark)
	}
	frame := b.frame(caller, blocked.NameOf(piece.State), blocked.KindOf(piece.State))
	row := breakdown.Sample{Thread: piece.Thread, Frame: frame, Line: profile.None, Seconds: piece.Time.Seconds()}
	if piece.Region >= 0 {
		row.Scope = scopes[piece.Region]
	}
	return row
}
