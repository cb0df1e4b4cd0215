package page

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
)

// DiffData is what the script reads on the page of a comparison.
type DiffData struct {
	Version    string          `json:"version"`
	Comparison diff.Comparison `json:"comparison"`
	Tree       Tree            `json:"tree"`
	// Self has the seconds of each frame in A and in B. It is null for a run that was not sampled.
	Self [2]*numbers `json:"self"`
	// Recorded is the number of ranks behind each.
	Recorded [2]int `json:"recorded"`
	// Counted lists, for each, the hotspots whose rates are from counters and not estimates.
	Counted [2][]string    `json:"counted"`
	LeftOut map[string]int `json:"left_out"`
}

// GatherDiff returns the data of a comparison's page, given the reports of the runs that stand for its sides.
func GatherDiff(c *diff.Comparison, sides [2]*analyze.Report) (*DiffData, error) {
	const maxRows = 4000
	d := &DiffData{Version: version.String(), Comparison: *c, Tree: newTree(), LeftOut: map[string]int{
		"threads": max(len(c.Threads)-maxRows, 0), "hotspots": max(len(c.Hotspots)-maxRows, 0),
	}}
	d.Comparison.Threads = c.Threads[:min(len(c.Threads), maxRows)]
	d.Comparison.Hotspots = c.Hotspots[:min(len(c.Hotspots), maxRows)]
	d.Comparison.Files = firstListed(d.LeftOut, "files", c.Files)
	if c.States != nil {
		d.Comparison.States = new(*c.States)
		d.Comparison.States.Regions = firstListed(d.LeftOut, "parallel regions", c.States.Regions)
		d.Comparison.States.Waits = firstListed(d.LeftOut, "call paths", c.States.Waits)
	}

	// The sides are joined before any frame is left out, so that none seems to be in one of them only.
	joined, selfOfSide := newTree(), [2]map[int]float64{{}, {}}
	for side, r := range sides {
		rows := r.Rows()
		if rows == nil {
			return nil, analyze.ErrNoDetail
		}
		self := selfSeconds(r, rows)
		if side == 0 {
			renames := diff.Renames(r.Hotspots, sides[1].Hotspots)
			for i, f := range rows.Frames {
				rows.Frames[i].Function = cmp.Or(renames[f.Function], f.Function)
			}
		}
		for i, index := range joined.addLargest(rows.Frames, self, len(self)) {
			selfOfSide[side][index] += self[i]
		}
	}
	var frames []breakdown.Frame
	var selfOfBoth []float64
	for i, f := range joined.Function {
		frames = append(frames, breakdown.Frame{Caller: joined.Caller[i], Function: joined.Names[f], Kind: joined.Kinds[f]})
		selfOfBoth = append(selfOfBoth, selfOfSide[0][i]+selfOfSide[1][i])
	}
	indexes := d.Tree.addLargest(frames, selfOfBoth, maxFrames)
	for side, r := range sides {
		d.Counted[side] = countedIn(r)
		d.Recorded[side] = len(r.Ranks)
		if r.Sampling == nil {
			continue
		}
		self := make(numbers, len(d.Tree.Caller))
		for i, index := range indexes {
			self[index] += selfOfSide[side][i]
		}
		d.Self[side] = &self
	}
	return d, nil
}

func countedIn(r *analyze.Report) (names []string) {
	for _, h := range r.Hotspots {
		if h.Kernel != nil && slices.Contains(h.Kernel.Measured, "gflops") {
			names = append(names, h.Function)
		}
	}
	return names
}
