package exporters

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// withSelfTime leaves out the functions that only called others.
func withSelfTime(list []report.Hotspot) []report.Hotspot {
	if i := slices.IndexFunc(list, func(h report.Hotspot) bool { return h.Samples == 0 }); i >= 0 {
		return list[:i]
	}
	return list
}

// ownHotspots writes the user's functions together with the libraries that they call, if those take much of the time.
func (p *page) ownHotspots(r *report.Report) {
	heading := []string{"<Own code, with libraries", "time", "share", "<hottest line", "<mostly through"}
	table(p, heading, r.OwnHotspots(), p.maxRows, func(h report.Hotspot) []string {
		place, line := h.OwnPlace(), ""
		if place.Line != nil {
			line = report.SourceLine(*place.File, *place.Line)
		}
		return []string{h.Function, human.Seconds(h.Own.Seconds), human.Percent(h.Own.Seconds / r.Sampling.ComputeSeconds), line, place.Through}
	})
}

// muchSystemTime reports whether the kernel takes a tenth of a function's self time.
func muchSystemTime(h *report.Hotspot) bool {
	return h.SystemSeconds != nil && *h.SystemSeconds > h.SelfSeconds/10
}

// hotspots writes the table of functions, and what qualifies it.
func (p *page) hotspots(r *report.Report) {
	s, list := r.Sampling, withSelfTime(r.Hotspots)
	if s == nil {
		return
	}
	heading := []string{"<Hotspot (sampled)", "self", "total", "<hottest line", "<min/mean/max by rank"}
	if len(r.Ranks) == 1 {
		heading[4] = "share"
	}
	shown, limit := firstOf(list, p.maxRows), p.maxRows
	if !slices.ContainsFunc(shown, func(h report.Hotspot) bool { return h.Lines != nil }) {
		heading[3] = ""
	}
	if p.brief() && r.OwnHotspots() != nil { // there is room for one of the two tables
		limit = 0
	}
	withSystem := slices.ContainsFunc(shown, func(h report.Hotspot) bool { return muchSystemTime(&h) && h.SelfSeconds >= 0.02*s.ComputeSeconds })
	if withSystem {
		heading = slices.Insert(heading, 2, "system")
	}
	table(p, heading, list, limit, func(h report.Hotspot) []string {
		var line string
		if len(h.Lines) > 0 {
			line = report.SourceLine(h.Lines[0].File, h.Lines[0].Line)
		}
		last := human.Percent(h.SelfSeconds / cmp.Or(s.ComputeSeconds, 1))
		if len(r.Ranks) > 1 {
			last = human.Several(h.OverRanks.Min, h.OverRanks.Mean, h.OverRanks.Max)
		}
		row := []string{h.Function, human.Seconds(h.SelfSeconds), human.Seconds(h.TotalSeconds), line, last}
		if withSystem {
			row = slices.Insert(row, 2, human.Measured(h.SystemSeconds, func(system float64) string { return human.Percent(system / cmp.Or(h.SelfSeconds, 1)) }))
		}
		return row
	})
	if slices.ContainsFunc(shown, func(h report.Hotspot) bool { return h.MaybeMPI }) {
		p.Line(warn, "Some of these may be MPI's own code.")
	}
	if !s.Enough {
		if len(list) == 0 {
			p.Gap()
		}
		p.Line(warn, fmt.Sprintf("Too few samples outside MPI (%d) to judge the hotspots.", s.ComputeSamples))
	}
	if s.Enough && s.BeforeInitSeconds+s.AfterFinalizeSeconds > 0.05*s.ComputeSeconds {
		p.Line(normal, fmt.Sprintf("These include %s before MPI_Init and %s after MPI_Finalize.",
			human.Seconds(s.BeforeInitSeconds), human.Seconds(s.AfterFinalizeSeconds)))
	}
	// Less than this may be sampling error. Where the states are known, they say more.
	if off := s.OffCPUSeconds; r.Time == nil && off != nil && *off > 0.05*(*off+s.ComputeSeconds) && *off > 0.05*float64(len(r.Ranks)) {
		p.Line(normal, fmt.Sprintf("Neither in MPI nor on a CPU (sleep, I/O, waiting for a core): about %s", human.Seconds(*off)))
	}
}

// hotspotDetails gives the full names, callers and lines of the first hotspots.
func (p *page) hotspotDetails(r *report.Report) {
	for _, h := range firstOf(withSelfTime(r.Hotspots), 5) {
		if h.SelfSeconds < 0.02*r.Sampling.ComputeSeconds {
			break
		}
		if h.MaybeMPI {
			continue
		}
		p.Gap()
		p.Paragraph(bold, fmt.Sprintf("%s (%s): %s of the CPU time outside MPI", h.Function, path.Base(cmp.Or(h.Module, "no file")),
			human.Percent(h.SelfSeconds/cmp.Or(r.Sampling.ComputeSeconds, 1))))
		if len(r.Ranks) > 1 {
			p.Line(normal, fmt.Sprintf("  %8s  on rank %d, the most", human.Seconds(h.OverRanks.Max), h.OverRanks.MaxRank))
		}
		if muchSystemTime(&h) {
			p.Line(normal, fmt.Sprintf("  %8s  in the kernel, %s of that in page faults", seconds(h.SystemSeconds), seconds(h.PageFaultSeconds)))
		}
		for _, c := range h.Callers {
			p.Line(normal, fmt.Sprintf("  %8s  called from %s", human.Seconds(c.Seconds), p.Shorten(c.Function, 24)))
		}
		for _, from := range h.ReachedFrom {
			if from.Seconds >= h.SelfSeconds/10 {
				p.Item(normal, fmt.Sprintf("  %8s  ", human.Seconds(from.Seconds)), "under "+from.Place())
			}
		}
		for _, l := range h.Lines {
			p.Line(normal, fmt.Sprintf("  %8s  at %s", human.Seconds(l.Seconds), report.SourceLine(l.File, l.Line)))
		}
	}
}
