package web

import (
	"math"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// gpu is what the ranks did on GPUs.
type gpu struct {
	Devices []report.GPUDevice `json:"devices"`
	// Ranks has a row for each of the page's ranks.
	Ranks columns   `json:"ranks"`
	Works []gpuWork `json:"works"`
	Rows  *table    `json:"rows"`
}

// gpuWork is a kernel, or a direction of copies.
type gpuWork struct {
	Name string `json:"name"`
	Copy bool   `json:"copy"`
}

// addGPU keeps the kernels with most time.
func (g *gatherer) addGPU() {
	all := g.report.GPU
	if all == nil {
		return
	}
	g.GPU = &gpu{Devices: []report.GPUDevice{}, Ranks: columns{}, Works: []gpuWork{}}
	g.GPU.Rows = g.newTable(g.gpuRows, 1, []string{"bin", "work"}, "calls", "untimed", "seconds", "longest", "bytes", "pageable")
	for _, d := range all.Devices {
		d.UUID = "" // the page does not show it, and it does not compress
		g.GPU.Devices = append(g.GPU.Devices, d)
	}
	g.LeftOut["GPU kernels"] = max(len(all.Kernels)-g.gpuKernels, 0)
	for _, k := range all.Kernels[:min(len(all.Kernels), g.gpuKernels)] {
		g.GPU.Works = append(g.GPU.Works, gpuWork{k.Name, false})
	}
	for _, c := range all.Copies {
		g.GPU.Works = append(g.GPU.Works, gpuWork{c.Direction, true})
	}
	numbers := map[gpuWork]int32{}
	for i, work := range g.GPU.Works {
		numbers[work] = int32(i)
	}
	for i := range g.report.Ranks {
		g.GPU.addRank(&g.report.Ranks[i], numbers)
	}
}

func (g *gpu) addRank(r *report.Rank, numbers map[gpuWork]int32) {
	own := r.GPU
	if own == nil {
		own = &report.GPUActivity{KernelSeconds: math.NaN(), CopySeconds: math.NaN(), BlockedSeconds: math.NaN()}
	}
	g.Ranks.add("kernels", own.KernelSeconds)
	g.Ranks.add("copies", own.CopySeconds)
	g.Ranks.add("blocked", own.BlockedSeconds)
	add := func(work gpuWork, w report.GPUWork, bytes, pageable uint64) {
		if number, kept := numbers[work]; kept {
			v := values{float64(w.Calls), float64(w.UntimedCalls), 0, 0, float64(bytes), float64(pageable)}
			if w.Seconds != nil {
				v[2], v[3] = *w.Seconds, *w.MaxSeconds
			}
			g.Rows.add(key{int32(r.Rank), number}, v)
		}
	}
	for _, k := range own.Kernels {
		add(gpuWork{k.Name, false}, k.GPUWork, 0, 0)
	}
	for _, c := range own.Copies {
		add(gpuWork{c.Direction, true}, c.GPUWork, c.Bytes, c.PageableBytes)
	}
}
