package exporters

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// verdict writes a kernel's line whole, so that grep finds it, even if a terminal must fold it.
func (p *page) verdict(s terminal.Style, h report.Hotspot) {
	text := p.ShortenNames(h.Subject()) + ": " + h.Kernel.Summary
	p.Line(s, text)
	p.foldedLines += (human.Width(text) - 1) / p.Width()
}

// withVerdicts returns the hotspots whose verdicts tell something. Without a bound, that is only what the user's main kernel computes with.
func withVerdicts(r *report.Report, list []report.Hotspot) []report.Hotspot {
	const leastShare, mainShare = 0.02, 1.0 / 3
	return slices.DeleteFunc(slices.Clone(list), func(h report.Hotspot) bool {
		share := h.SelfSeconds / r.Sampling.ComputeSeconds
		if h.Kernel == nil || share < leastShare {
			return true
		}
		return h.Kernel.Bound == report.UnknownBound && (h.Kernel.Arithmetic == report.UnknownArithmetic || h.ReachedFrom != nil || share < mainShare)
	})
}

// briefKernels writes a line for each of the first hot kernels.
func (p *page) briefKernels(r *report.Report) {
	for _, h := range firstOf(withVerdicts(r, r.HotKernels()), p.maxRows) {
		p.verdict(normal, h)
	}
}

// kernels writes the verdicts with their evidence, and the ceilings to hold them against.
func (p *page) kernels(r *report.Report) {
	const limit = 8
	list := withVerdicts(r, firstOf(r.Hotspots, limit))
	for _, h := range list {
		p.Gap()
		p.verdict(bold, h)
		for _, text := range h.Kernel.Evidence {
			p.Item(normal, "  - ", text)
		}
	}
	if slices.ContainsFunc(list, func(h report.Hotspot) bool { return h.Kernel.Replays > 0 }) {
		p.Gap()
		p.Paragraph(faint, "A replay emulates a timed stretch of the run, to count its instructions and addresses.")
	}
	i := slices.IndexFunc(r.Hosts, func(h report.Host) bool { return h.Ceilings != nil })
	if len(list) == 0 || i < 0 {
		return
	}
	c := r.Hosts[i].Ceilings
	giga := func(x float64) string { return human.TwoDigits(x / 1e9) }
	p.Gap()
	p.Paragraph(faint, fmt.Sprintf("At best, a core of %s does %s GFLOP/s with scalars and %s with vectors, in double precision, "+
		"and reads %s GB/s from memory; all its cores together read %s GB/s.", human.Clip(r.Hosts[i].Name, 32),
		human.Measured(c.ScalarGFlops, human.TwoDigits), human.Measured(c.VectorGFlops, human.TwoDigits),
		human.Measured(c.MemoryBytesPerSecond, giga), human.Measured(c.NodeBytesPerSecond, giga)))
}
