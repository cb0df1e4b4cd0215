package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

const (
	// So many ranks on a GPU are many. Two are, if they keep it that busy.
	manyOnAGPU, fullGPU = 4, 0.8
	idleGPU             = 0.25
	// Copies matter from this share of the ranks' time on.
	leastCopyShare = 0.05
	// Pageable copies are slow if pinned ones are so many times as fast, or, where there are none, below this rate.
	pinnedGain, slowCopies = 1.3, 20e9
)

// String names the GPU and its host.
func (d GPUDevice) String() string {
	return fmt.Sprintf("%s on %s", strings.TrimSpace(cmp.Or(d.Name, "GPU")+" "+cmp.Or(d.PCIBusID, fmt.Sprint(d.Index))), d.Host)
}

// devicesThat returns the GPUs that pass a test, and their ranks.
func devicesThat(r *Report, test func(GPUDevice) bool) (devices []GPUDevice, ranks []int) {
	for _, d := range cmp.Or(r.GPU, &GPUActivity{}).Devices {
		if test(d) {
			devices, ranks = append(devices, d), append(ranks, d.Ranks...)
		}
	}
	slices.Sort(ranks)
	return devices, slices.Compact(ranks)
}

func findSharedGPUs(r *Report) []Finding {
	devices, ranks := devicesThat(r, func(d GPUDevice) bool {
		return len(d.Ranks) >= manyOnAGPU || len(d.Ranks) > 1 && d.BusyShare != nil && *d.BusyShare >= fullGPU
	})
	if devices == nil {
		return nil
	}
	most := slices.MaxFunc(devices, func(a, b GPUDevice) int { return len(a.Ranks) - len(b.Ranks) })
	f := Finding{
		Kind: "shared-gpu", Ranks: ranks,
		Message:  fmt.Sprintf("%d ranks share one GPU, where their kernels take turns unless MPS is running.", len(most.Ranks)),
		Evidence: []string{fmt.Sprintf("%s use %s.", capital(human.Ranks(most.Ranks)), most)},
		Advice: "If the host has more GPUs, give each rank its own with cudaSetDevice by local rank, or with srun --gpus-per-task. " +
			"Otherwise start fewer ranks on it, or run NVIDIA's MPS.",
	}
	if len(devices) > 1 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%d GPUs are shared like that.", len(devices)))
	}
	return []Finding{f}
}

func findIdleGPUs(r *Report) []Finding {
	devices, ranks := devicesThat(r, func(d GPUDevice) bool { return d.BusyShare != nil && *d.BusyShare < idleGPU })
	if devices == nil || gpuNotes(r, r.processes) != nil || len(r.Job.MissingRanks) > 0 { // its work may be what is missing
		return nil
	}
	busiest := slices.MaxFunc(devices, func(a, b GPUDevice) int { return cmp.Compare(*a.BusyShare, *b.BusyShare) })
	var mpi, own, all float64
	for _, number := range ranks {
		rank := rankIn(r, number)
		mpi, own, all = mpi+*rank.MPISeconds, own+max(*rank.ComputeSeconds-rank.GPU.BlockedSeconds, 0), all+*rank.WallSeconds
	}
	subject := "A GPU is"
	if len(r.GPU.Devices) == 1 {
		subject = "The GPU is"
	} else if len(devices) > 1 {
		subject = fmt.Sprintf("%d of the %d GPUs are", len(devices), len(r.GPU.Devices))
	}
	return []Finding{{
		Kind: "idle-gpu", Ranks: ranks, Message: fmt.Sprintf("%s idle for %s of the run or more.", subject, human.Percent(1-*busiest.BusyShare)),
		Evidence: []string{fmt.Sprintf("The time of %s is %s in MPI and %s on the host, starting CUDA included.",
			human.Ranks(ranks), human.Percent(mpi/cmp.Or(all, 1)), human.Percent(own/cmp.Or(all, 1)))},
		Advice: "Move more of the work to the GPU, or launch it before MPI calls and host work so that they overlap.",
	}}
}

// hostCopies adds up the copies between host and device, and returns the ranks that made any.
func hostCopies(r *Report) (sum GPUCopy, ranks []int) {
	for i := range r.Ranks {
		for _, c := range cmp.Or(r.Ranks[i].GPU, &GPUActivity{}).Copies {
			if c.Direction == "host-to-device" || c.Direction == "device-to-host" {
				sum.add(c.GPUWork)
				sum.Bytes, sum.PageableBytes, sum.PageableSeconds = sum.Bytes+c.Bytes, sum.PageableBytes+c.PageableBytes, sum.PageableSeconds+c.PageableSeconds
				ranks = append(ranks, r.Ranks[i].Rank)
			}
		}
	}
	return sum, slices.Compact(ranks)
}

func findHeavyCopies(r *Report) []Finding {
	c, ranks := hostCopies(r)
	if ranks == nil || r.GPU.Incomplete || c.seconds() <= r.GPU.KernelSeconds || c.seconds() < leastCopyShare*allTime(r) {
		return nil
	}
	return []Finding{{
		Kind: "gpu-copies", Ranks: ranks, SavingSeconds: saving(r, min(c.seconds(), r.GPU.BlockedSeconds)),
		Message:  fmt.Sprintf("Copies to and from the GPU take %s, and its kernels only %s.", human.Seconds(c.seconds()), human.Seconds(r.GPU.KernelSeconds)),
		Evidence: []string{fmt.Sprintf("They are %s, and move %s.", human.Number(c.Calls), human.Bytes(c.Bytes))},
		Advice:   "Keep data on the GPU between kernels, give device buffers to a CUDA-aware MPI, or overlap copies and kernels in streams.",
	}}
}

func findPageableCopies(r *Report) []Finding {
	c, ranks := hostCopies(r)
	if c.PageableBytes == 0 || c.UntimedCalls > 0 || c.PageableSeconds <= leastCopyShare*allTime(r) {
		return nil
	}
	perSecond := func(rate float64) string { return human.Bytes(uint64(min(rate, 1e19))) + "/s" }
	rate := float64(c.PageableBytes) / c.PageableSeconds
	f := Finding{
		Kind: "pageable-copies", Ranks: ranks,
		Message:  fmt.Sprintf("Copies between the GPU and pageable memory take %s, at %s.", human.Seconds(c.PageableSeconds), perSecond(rate)),
		Evidence: []string{fmt.Sprintf("They move %s, which the driver stages through a buffer of its own.", human.Bytes(c.PageableBytes))},
		Advice:   "Allocate these buffers with cudaMallocHost, or pin them with cudaHostRegister, and copy in large pieces.",
	}
	// Pinned copies show what the link can do only if they are more than a few words.
	if bytes, seconds := c.Bytes-c.PageableBytes, c.seconds()-c.PageableSeconds; bytes > c.PageableBytes/100 && seconds > 0 {
		pinned := float64(bytes) / seconds
		if pinned < pinnedGain*rate {
			return nil
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("The job's pinned copies reach %s.", perSecond(pinned)))
		f.SavingSeconds = saving(r, c.PageableSeconds*(1-rate/pinned))
	} else if rate >= slowCopies {
		return nil
	}
	return []Finding{f}
}
