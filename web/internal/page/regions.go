package page

import "fmt"

const maxRegions, maxSpans = 1000, 140_000

// spanRow is a rank's time in a region. Index is the rank's row.
type spanRow struct {
	Index, Region                                  int
	Compute, MPI, Waiting, Transfer, File, Polling float64
}

// addRegions keeps the longest regions, with every rank's own time in each.
func (g *gatherer) addRegions() {
	g.regionNumbers, g.scopeKeys = map[string]int{}, map[string]int32{}
	if len(g.report.Regions) == 0 {
		return
	}
	// The report also lists regions that lie outside it, such as a pause.
	ranksIn := map[string]int{}
	for i := range g.report.Ranks {
		for _, span := range g.rows.Spans(i) {
			ranksIn[span.Region]++
		}
	}
	spansLeft := maxSpans
	for _, region := range g.report.Regions {
		switch n := ranksIn[region.Name]; {
		case n == 0:
		case n > spansLeft || len(g.Regions) == maxRegions:
			g.LeftOut["regions"]++
		default:
			spansLeft -= n
			g.regionNumbers[region.Name] = len(g.Regions)
			g.Regions = append(g.Regions, region.Name)
		}
	}
	if g.report.Unseen != nil {
		return // a region can still filter the page, but its time cannot be split
	}
	for i := range g.report.Ranks {
		for _, span := range g.rows.Spans(i) {
			if number, kept := g.regionNumbers[span.Region]; kept {
				busy := max(span.MPISeconds-span.WaitingSeconds, 0)
				onFiles := min(span.FileSeconds, busy)
				g.Spans = append(g.Spans, spanRow{
					Index: i, Region: number, Compute: span.WallSeconds - span.MPISeconds, MPI: span.MPISeconds,
					Waiting: min(span.WaitingSeconds, span.MPISeconds), Transfer: busy - onFiles, File: onFiles, Polling: span.BetweenPollsSeconds,
				})
			}
		}
	}
}

// scope returns the page's number for a scope of the rows. Those that differ only in regions that were left out share one.
func (g *gatherer) scope(scope int) int32 {
	for _, names := range g.rows.Scopes[len(g.scopeNumbers):] {
		kept := []int{}
		for _, name := range names {
			if number, ok := g.regionNumbers[name]; ok {
				kept = append(kept, number)
			}
		}
		key := fmt.Sprint(kept)
		if _, known := g.scopeKeys[key]; !known {
			g.scopeKeys[key] = int32(len(g.Scopes))
			g.Scopes = append(g.Scopes, kept)
		}
		g.scopeNumbers = append(g.scopeNumbers, g.scopeKeys[key])
	}
	return g.scopeNumbers[scope]
}
