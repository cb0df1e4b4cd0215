package web

import "fmt"

// addRegions keeps the longest regions, with every rank's own time in each.
func (g *gatherer) addRegions() {
	g.Regions, g.Spans = []string{}, columns{"index": {}}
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
	room := g.spans
	for _, region := range g.report.Regions {
		switch n := ranksIn[region.Name]; {
		case n == 0:
		case n > room || len(g.Regions) == g.regions:
			g.LeftOut["regions"]++
		default:
			room -= n
			g.regionNumbers[region.Name], g.Regions = len(g.Regions), append(g.Regions, region.Name)
		}
	}
	if g.report.Unseen != nil { // a region can still filter the page, but its time cannot be split
		g.Spans = columns{"index": {}, "region": {}, "compute": {}, "mpi": {}, "waiting": {}, "transfer": {}}
		return
	}
	for i := range g.report.Ranks {
		for _, span := range g.rows.Spans(i) {
			if number, kept := g.regionNumbers[span.Region]; kept {
				g.Spans.add("index", float64(i))
				g.Spans.add("region", float64(number))
				g.Spans.add("compute", span.WallSeconds-span.MPISeconds)
				g.Spans.add("mpi", span.MPISeconds)
				g.Spans.add("waiting", min(span.WaitingSeconds, span.MPISeconds))
				g.Spans.add("transfer", max(span.MPISeconds-span.WaitingSeconds, 0))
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
			g.scopeKeys[key], g.Scopes = int32(len(g.Scopes)), append(g.Scopes, kept)
		}
		g.scopeNumbers = append(g.scopeNumbers, g.scopeKeys[key])
	}
	return g.scopeNumbers[scope]
}
