package exporters

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// verdict writes a kernel's line whole, so that grep finds it, even if a terminal must fold it.
func (p *page) verdict(s terminal.Style, h *report.Hotspot) {
	text := human.Shorten(h.Function, 32) + ": " + h.Kernel.Summary
	p.line(s, text)
	p.folded += (terminal.Width(text) - 1) / pageWidth
}

// briefKernels writes a line for each of the first hot kernels.
func (p *page) briefKernels(r *analyze.Report, limit int) {
	hot := slices.DeleteFunc(r.HotKernels(), func(h report.Hotspot) bool {
		return h.Kernel.Bound == report.UnknownBound && h.Kernel.Arithmetic == report.UnknownArithmetic
	})
	for i := range min(len(hot), limit) {
		p.verdict(normal, &hot[i])
	}
}

// kernels writes the verdicts with their evidence, and the ceilings to hold them against.
func (p *page) kernels(r *analyze.Report) {
	const most, leastShare = 8, 0.02
	list := slices.DeleteFunc(slices.Clone(r.Hotspots[:min(len(r.Hotspots), most)]), func(h report.Hotspot) bool {
		return h.Kernel == nil || h.SelfSeconds < leastShare*r.Sampling.ComputeSeconds
	})
	for i := range list {
		p.gap()
		p.verdict(bold, &list[i])
		for _, text := range list[i].Kernel.Evidence {
			p.item(normal, "  - ", text)
		}
	}
	if slices.ContainsFunc(list, func(h report.Hotspot) bool { return h.Kernel.Replays > 0 }) {
		p.gap()
		p.paragraph(faint, "A replay emulates a timed stretch of the run, to count its instructions and addresses.")
	}
	i := slices.IndexFunc(r.Hosts, func(h report.Host) bool { return h.Ceilings != nil })
	if len(list) == 0 || i < 0 {
		return
	}
	c, giga := r.Hosts[i].Ceilings, func(x float64) string { return human.TwoDigits(x / 1e9) }
	p.gap()
	p.paragraph(faint, fmt.Sprintf("At best, a core of %s does %s GFLOP/s with scalars and %s with vectors, in double precision, "+
		"and reads %s GB/s from memory; all its cores together read %s GB/s.", clip(r.Hosts[i].Name, 32),
		measured(c.ScalarGFlops, human.TwoDigits, "n/a"), measured(c.VectorGFlops, human.TwoDigits, "n/a"),
		measured(c.MemoryBytesPerSecond, giga, "n/a"), measured(c.NodeBytesPerSecond, giga, "n/a")))
}
