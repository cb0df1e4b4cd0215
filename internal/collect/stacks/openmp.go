package stacks

import (
	"slices"
	"sync"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/symbolize"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A worker's stack starts in the runtime. It is put under the code that opened its region, and the runtime's
// frames between the two are left out. So all threads of a team have the same stacks.

// opener is the stack from which a parallel region was opened. It has no frames if that is not known.
type opener struct {
	frames []codeAddress // innermost first
	root   int
}

// openerOf takes a region or None. It overwrites the lists of a walk.
func (s *Sampler) openerOf(region int) opener {
	if known, ok := s.openers[region]; ok || region == profile.None || s.recording == nil {
		return known
	}
	path, parent := s.recording.Opener(region)
	if path == nil {
		return opener{}
	}
	outer, root := s.openerOf(parent), profile.None
	if path.Cut {
		root = profile.Truncated
	}
	s.native, s.heights = s.tree.addressesOf(path), path.Heights
	callee := "GOMP_parallel"
	if s.native[0].inOpenMP() {
		callee = ""
	}
	s.complete(path.Python, callee)
	root = s.continueUnder(outer, rootOf(root, len(path.Python), path.PythonCut))
	s.openers[region] = opener{slices.DeleteFunc(slices.Clone(s.stack), codeAddress.inOpenMP), root}
	return s.openers[region]
}

func (p codeAddress) inOpenMP() bool { return p.module != nil && p.module.openMP }

func (p codeAddress) inCLibrary() bool {
	return p.module != nil && (p.module.cLibrary || p.module.path == vdso)
}

// continueUnder changes s.stack, and returns its root. Frames of the runtime stay only where the thread is in it.
func (s *Sampler) continueUnder(o opener, root int) int {
	if len(o.frames) > 0 {
		for i, at := range slices.Backward(s.stack) {
			if at.inOpenMP() {
				s.stack = s.stack[:i+1]
				break
			}
		}
		s.stack, root = append(s.stack, o.frames...), o.root
	}
	inner := s.innerRuntimeFrames()
	s.stack = append(s.stack[:inner], slices.DeleteFunc(s.stack[inner:], codeAddress.inOpenMP)...)
	return root
}

// innerRuntimeFrames returns how many frames of s.stack are a runtime's, with the C library's that it has called, before any other.
func (s *Sampler) innerRuntimeFrames() (count int) {
	for i, at := range s.stack {
		if at.inOpenMP() {
			count = i + 1
		} else if count > 0 || !at.inCLibrary() {
			break
		}
	}
	return count
}

// functionsOf finds a module's functions that start with some prefixes, when they are first needed.
func functionsOf(m *module, prefixes ...string) func() []symbolize.Symbol {
	return sync.OnceValue(func() (found []symbolize.Symbol) {
		if names, _ := m.names(); names != nil { // framesAt reports the problem
			for _, prefix := range prefixes {
				found = append(found, names.WithPrefix(prefix)...)
			}
		}
		return found
	})
}

// queriesOf finds the functions by which a program asks a runtime something, such as omp_get_wtime. Those are the program's work.
func queriesOf(m *module) func() []symbolize.Symbol { return functionsOf(m, "omp_get_") }

// retriesOf finds those in which a thread waits for another without being timed.
func retriesOf(m *module) func() []symbolize.Symbol {
	return functionsOf(m, "omp_test_", "GOMP_doacross_wait", "GOMP_doacross_ull_wait", "__kmpc_doacross_wait")
}

func (p codeAddress) liesIn(functions []symbolize.Symbol) bool {
	return slices.ContainsFunc(functions, func(s symbolize.Symbol) bool { return p.address-s.Start < s.Size })
}

func (p codeAddress) isQuery() bool { return p.liesIn(p.module.queries()) }
func (p codeAddress) isRetry() bool { return p.liesIn(p.module.retries()) }

// moveToLocks takes time that the threads have counted as work, and that the samples show to be waiting.
func moveToLocks(region *profile.ParallelRegion, retrying time.Duration) {
	each := min(retrying/time.Duration(max(region.Threads, 1)), region.Mean)
	region.Busiest, region.Mean, region.Stalled = max(region.Busiest-each, 0), region.Mean-each, region.Stalled+each
}

// fillOpeners gives the regions their stacks, and leaves out the row for further regions if there were none.
func (s *Sampler) fillOpeners(p *profile.Process) {
	if p.OpenMP == nil {
		return
	}
	s.tree.modules.unwinding.Lock()
	defer s.tree.modules.unwinding.Unlock()
	for i := range p.OpenMP.Regions {
		region := &p.OpenMP.Regions[i]
		region.InRuntime = s.states.inRuntimeOf[i]
		moveToLocks(region, s.states.retryingIn[i])
		if o := s.openerOf(i); len(o.frames) > 0 {
			region.Stack = s.tree.add(o.frames, o.root)
		}
	}
	p.OpenMP.Regions = slices.DeleteFunc(p.OpenMP.Regions, func(r profile.ParallelRegion) bool { return r.Calls == 0 })
}
