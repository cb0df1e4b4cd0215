package exporters

import (
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// regions writes the table of regions, and then the calls of the first few, unless the report is about one.
func (p *page) regions(r *report.Report) {
	const limit, detailedRegions, callsPerRegion = 20, 6, 5
	heading := []string{"<Region", "wall", "entries", "compute", "MPI", "waiting", "<hottest function"}
	table(p, heading, r.Regions, limit, func(g report.Region) []string {
		var hottest string
		if len(g.Hotspots) > 0 {
			hottest = g.Hotspots[0].Function
		}
		return []string{
			g.Name, human.Seconds(g.WallSeconds), human.Number(g.Entries),
			seconds(g.ComputeSeconds), seconds(g.MPISeconds), waited(r, g.WaitingSeconds), hottest,
		}
	})
	if r.Job.Region != "" {
		return
	}
	for _, g := range firstOf(r.Regions, detailedRegions) {
		p.functions(r, "In "+g.Name, g.Functions, callsPerRegion)
	}
}
