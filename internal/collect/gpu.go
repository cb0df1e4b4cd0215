package collect

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/cuda"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// answerGPU runs while the process waits for our answer, in the middle of starting CUDA.
func (c *collector) answerGPU(r *rank) {
	if !r.held() {
		return
	}
	if err := r.recording.AnswerGPU(func(inMPI bool) (string, profile.GPUProblem) {
		env, _ := r.process.Environ()
		return c.cuda.Choose(cuda.ProcessOf(r.client.pid, env), inMPI)
	}); err != nil {
		r.problem = fmt.Errorf("process %d runs without tracing of its GPU: %w", r.client.pid, err)
	}
}

func gpuCount(p *profile.Process) (n uint64) {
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
