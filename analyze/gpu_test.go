package analyze

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// gpuJob has ranks of 10 s. Each has a GPU of its own, busy with one kernel for so many seconds.
func gpuJob(ranks int, kernel float64) *profile.Job {
	job := jobOf(slices.Repeat([]float64{9}, ranks)...)
	for i, p := range job.Ranks {
		p.Wall, p.MPI, p.Node.GPUKernels = 10*time.Second, time.Second, []string{"stencil"}
		p.GPU = &profile.GPU{
			Blocked: 8 * time.Second, Kernels: []profile.GPUKernel{{GPUWork: timed(kernel)}},
			Devices: []profile.GPUDevice{{UUID: string(rune('a' + i)), Width: 10 * time.Second, Busy: []time.Duration{duration(kernel)}}},
		}
	}
	return job
}

func timed(seconds float64) profile.GPUWork {
	return profile.GPUWork{Calls: 1, Timed: 1, Time: duration(seconds), Min: duration(seconds), Max: duration(seconds)}
}

func TestGPUFindings(t *testing.T) {
	each := func(job *profile.Job, change func(*profile.GPU)) *profile.Job {
		for _, p := range job.Ranks {
			change(p.GPU)
		}
		return job
	}
	share := func(g *profile.GPU) { g.Devices[0].UUID = "one" }
	copies := func(pageable, pinned float64) func(*profile.GPU) { // of 8 GB each
		return func(g *profile.GPU) {
			for i, seconds := range []float64{pageable, pinned} {
				if seconds > 0 {
					g.Copies = append(g.Copies, profile.GPUCopy{GPUWork: timed(seconds), Direction: "host-to-device", Pageable: i == 0, Bytes: 8e9})
				}
			}
		}
	}
	for name, c := range map[string]struct {
		job        *profile.Job
		kind, text string
		saving     float64
	}{
		"healthy":               {job: each(gpuJob(4, 7), copies(0, 1))},
		"two with room":         {job: each(gpuJob(2, 3), share)},
		"two that fill it":      {each(gpuJob(2, 4.5), share), "shared-gpu", "2 ranks share one GPU", 0},
		"many":                  {each(gpuJob(5, 1), share), "shared-gpu", "5 ranks share one GPU", 0},
		"idle":                  {gpuJob(2, 1), "idle-gpu", "2 of the 2 GPUs are idle for 90%", 0},
		"idle, or just dropped": {job: each(gpuJob(2, 1), func(g *profile.GPU) { g.Dropped = 1 })},
		"copies":                {each(gpuJob(2, 3), copies(0, 4)), "gpu-copies", "take 8.00 s, and its kernels only 6.00 s", 4},
		"pageable":              {each(gpuJob(2, 6), copies(2, 0.5)), "pageable-copies", "take 4.00 s, at 4.00 GB/s", 1.5},
		"pageable alone":        {each(gpuJob(1, 6), copies(2, 0)), "pageable-copies", "at 4.00 GB/s", 0},
		"pinned is no faster":   {job: each(gpuJob(2, 6), copies(1, 1))},
	} {
		findings := analyzed(t, Options{}, c.job).Findings
		if c.kind == "" && len(findings) == 0 {
			continue
		}
		if len(findings) != 1 || findings[0].Kind != c.kind || !strings.Contains(findings[0].Message, c.text) ||
			(findings[0].SavingSeconds == nil) != (c.saving == 0) || c.saving > 0 && !near(*findings[0].SavingSeconds, c.saving) {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestGPUsOfSomeRanks(t *testing.T) {
	job := gpuJob(3, 4)
	job.Ranks[0].GPU = nil
	set, _ := ParseRanks("0-1")
	r := analyzed(t, Options{Ranks: set}, job)
	if g := r.GPU; r.Ranks[0].GPU != nil || g.Kernels[0].Calls != 1 || !near(*g.Devices[0].BusyShare, 0.4) || g.Devices[0].Estimated || !near(g.BlockedSeconds, 8) {
		t.Errorf("%+v", g)
	}
}

func TestWhatALateRankWaitsForOnItsGPU(t *testing.T) {
	for want, change := range map[string]func(*profile.GPU){
		"the GPU kernel stencil, 3.0x": func(g *profile.GPU) { g.Blocked, g.Kernels[0].GPUWork = 3*time.Second, timed(3) },
		"the GPU's device-to-host copies": func(g *profile.GPU) {
			g.Blocked, g.Copies = 3*time.Second, []profile.GPUCopy{{GPUWork: timed(2), Direction: "device-to-host"}}
		},
		"it waits for its GPU":    func(g *profile.GPU) { g.Blocked = 3 * time.Second },
		"2.00 s more outside MPI": func(g *profile.GPU) { g.Kernels[0].GPUWork = timed(2.5) }, // it runs beside the host's work
	} {
		job := steppedJob(4, 10, func(rank, _ int) float64 { return []float64{0.1, 0.1, 0.3, 0.1}[rank] })
		for _, p := range job.Ranks {
			p.Node.GPUKernels, p.GPU = []string{"stencil"}, &profile.GPU{Blocked: time.Second, Kernels: []profile.GPUKernel{{GPUWork: timed(1)}}}
		}
		change(job.Ranks[2].GPU)
		if r := analyzed(t, Options{}, job); !strings.Contains(r.Conclusion, "Rank 2 ") || !strings.Contains(r.Conclusion, want) {
			t.Errorf("want %q: %s", want, r.Conclusion)
		}
	}
}
