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

// isEmptyVerdict reports whether a verdict would tell nothing to act on. What a library computes with is no such thing.
func isEmptyVerdict(h report.Hotspot) bool {
	return h.Kernel == nil || h.Kernel.Bound == report.UnknownBound && (h.Kernel.Arithmetic == report.UnknownArithmetic || len(h.ReachedFrom) > 0)
}

// briefKernels writes a line for each of the first hot kernels.
func (p *page) briefKernels(r *report.Report) {
	hot := slices.DeleteFunc(r.HotKernels(), isEmptyVerdict)
	for _, h := range firstOf(hot, p.maxRows) {
		p.verdict(normal, h)
	}
}

// kernels writes the verdicts with their evidence, and the ceilings to hold them against.
func (p *page) kernels(r *report.Report) {
	const limit, leastShare, leastShareWithoutBound = 8, 0.02, 0.1
	list := slices.DeleteFunc(slices.Clone(firstOf(r.Hotspots, limit)), func(h report.Hotspot) bool {
		return isEmptyVerdict(h) || h.SelfSeconds < leastShare*r.Sampling.ComputeSeconds ||
			h.Kernel.Bound == report.UnknownBound && h.SelfSeconds < leastShareWithoutBound*r.Sampling.ComputeSeconds
	})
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
