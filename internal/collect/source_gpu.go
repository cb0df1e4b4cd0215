package collect

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/cuda"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// newGPUSource tells a process that is starting CUDA which CUPTI to load.
func newGPUSource() source {
	var files cuda.Files
	choose := func(r *rank) {
		pid := r.client.pid
		err := r.recording.AnswerGPU(func(inMPI bool) (string, profile.GPUProblem) {
			return files.Choose(cuda.ProcessOf(pid, environOf(pid)), inMPI)
		})
		if err != nil {
			r.problem = fmt.Errorf("process %d runs without tracing of its GPU: %w", pid, err)
		}
	}
	return func(j *job) {
		j.hooks.requests[intercept.MessageGPU] = choose
		j.hooks.hasData = append(j.hooks.hasData, usedGPU)
		j.hooks.activity = append(j.hooks.activity, gpuOperations)
	}
}

func usedGPU(p *profile.Process) bool { return p.GPU != nil }

func gpuOperations(p *profile.Process) (n uint64) {
	if p.GPU == nil {
		return 0
	}
	for _, k := range p.GPU.Kernels {
		n += k.Calls
	}
	for _, c := range p.GPU.Copies {
		n += c.Calls
	}
	return n + p.GPU.Dropped
}
