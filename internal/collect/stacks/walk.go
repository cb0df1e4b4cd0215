package stacks

import (
	"cmp"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/unwind"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const maxDepth = 1024

// walk sets s.stack to a sample's stack, and returns what lies beyond its outermost frame.
func (s *Sampler) walk(sample *intercept.Sample) (root int) {
	if sample.Unloads != s.unloads {
		s.unloads = sample.Unloads
		s.space.refreshAfterUnload()
	}
	var wrapper uint64
	if sample.Function != profile.None || sample.Waited > 0 {
		wrapper = sample.Wrapper
	}
	opener := s.openerOf(sample.WorksFor) // first, since it uses the same lists
	root = s.walkFrom(unwind.Innermost(sample.PC, sample.Registers), sample, wrapper)
	s.python.count(s.native, sample.Python)
	s.complete(sample.Python, cmp.Or(sample.FunctionName(), sample.Callee))
	return s.continueUnder(opener, rootOf(root, len(sample.Python), sample.PythonCut))
}

// rootOf takes that of the native frames. Whole Python frames say all that matters of the callers.
func rootOf(native, pythonFrames int, pythonCut bool) int {
	switch {
	case pythonFrames == 0:
		return native
	case pythonCut:
		return profile.Truncated
	}
	return profile.None
}

// complete sets s.stack to the native frames with those that they lack. The function is the wrapped one that they end in, or "".
func (s *Sampler) complete(python []intercept.PythonFrame, function string) {
	s.merged = s.tree.modules.withPython(s.merged[:0], s.native, s.heights, python)
	// What starts the interpreter says nothing, and whether the walk reaches it depends on the stack's depth.
	for len(python) > 0 && s.merged[len(s.merged)-1].module != nil && s.merged[len(s.merged)-1].module.cLibrary {
		s.merged = s.merged[:len(s.merged)-1]
	}
	s.stack = s.tree.modules.withTailCalls(s.stack[:0], s.merged, function)
}

// walkFrom sets s.native and s.heights. It leaves out the frames at or below the address of an MPI call's wrapper.
func (s *Sampler) walkFrom(frame unwind.Frame, memory unwind.Memory, wrapper uint64) (root int) {
	s.native, s.heights = s.native[:0], s.heights[:0]
	base := frame.SP()
	for depth := range maxDepth {
		mapping := s.space.findOrRefresh(frame.Address())
		ownFrame, height := wrapper == 0 || frame.SP() > wrapper, frame.SP()-base
		if mapping == nil || mapping.module == nil {
			if depth == 0 && ownFrame {
				s.native, s.heights = append(s.native, codeAddress{}), append(s.heights, height)
			}
			break
		}
		here := codeAddress{mapping.module, frame.Address() - mapping.bias}
		outcome := mapping.module.rules().Step(&frame, mapping.bias, memory)
		if outcome == unwind.Stuck && mapping.module.inSection(".init", here.address) {
			outcome = frame.StepOutOfInit(memory)
		}
		// A PLT stub's time is its caller's.
		if ownFrame && !mapping.module.profiler && (depth > 0 || outcome != unwind.Moved || !mapping.module.inSection(".plt", here.address)) {
			s.native, s.heights = append(s.native, here), append(s.heights, height)
		}
		if outcome == unwind.AtRoot {
			return profile.None
		}
		if outcome == unwind.Stuck {
			break
		}
	}
	return profile.Truncated
}
