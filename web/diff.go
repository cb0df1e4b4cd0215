package web

import (
	"io"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
)

// diffData is what the script reads on the page of a comparison.
type diffData struct {
	Version    string          `json:"version"`
	Comparison diff.Comparison `json:"comparison"`
	Tree       tree            `json:"tree"`
	// Self has the seconds of each frame in A and in B. It is null for a run that was not sampled.
	Self [2]*column `json:"self"`
	// Recorded is the number of ranks behind each.
	Recorded [2]int `json:"recorded"`
	// Counted lists, for each, the hotspots whose rates are from counters and not estimates.
	Counted [2][]string    `json:"counted"`
	LeftOut map[string]int `json:"left_out"`
}

// WriteDiff writes the page of a comparison, given the reports of the runs that stand for its sides.
func WriteDiff(w io.Writer, c *diff.Comparison, a, b *analyze.Report) error {
	const mostRows = 4000
	d := diffData{Version: version.String(), Comparison: *c, Tree: newTree(), LeftOut: map[string]int{
		"threads": max(len(c.Threads)-mostRows, 0), "hotspots": max(len(c.Hotspots)-mostRows, 0),
	}}
	d.Comparison.Threads, d.Comparison.Hotspots = c.Threads[:min(len(c.Threads), mostRows)], c.Hotspots[:min(len(c.Hotspots), mostRows)]

	// The sides are joined before any frame is left out, so that none seems to be in one of them only.
	var frames []breakdown.Frame
	var both []float64
	joined, sides := newTree(), [2]map[int]float64{{}, {}}
	for side, r := range []*analyze.Report{a, b} {
		rows := r.Rows()
		if rows == nil {
			return errNoRows
		}
		self := selfSeconds(r, rows)
		for i, place := range joined.graft(rows.Frames, self, len(self)) {
			if both = append(both, make([]float64, len(joined.Caller)-len(both))...); place >= 0 {
				sides[side][place], both[place] = self[i], both[place]+self[i]
			}
		}
	}
	for i, f := range joined.Function {
		frames = append(frames, breakdown.Frame{Caller: joined.Caller[i], Function: joined.Names[f], Kind: joined.Kinds[f]})
	}
	places := d.Tree.graft(frames, both, fullSize.frames)
	for side, r := range []*analyze.Report{a, b} {
		d.Counted[side] = countedIn(r)
		if d.Recorded[side] = len(r.Ranks); r.Sampling == nil {
			continue
		}
		self := make(column, len(d.Tree.Caller))
		for i, place := range places {
			self[place] += sides[side][i]
		}
		d.Self[side] = &self
	}
	return writePage(w, human.Shorten(c.A.Result, 30)+" and "+human.Shorten(c.B.Result, 30), c.Conclusion, d)
}

func countedIn(r *analyze.Report) []string {
	names := []string{}
	for _, h := range r.Hotspots {
		if h.Kernel != nil && slices.Contains(h.Kernel.Measured, "gflops") {
			names = append(names, h.Function)
		}
	}
	return names
}
