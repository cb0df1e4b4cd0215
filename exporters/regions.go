package exporters

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// regions writes the table of regions, and unless one is chosen, those of the first few regions' calls.
func (p *page) regions(r *analyze.Report) {
	const most, mostDetailed, mostCalls = 20, 6, 5
	heading := []string{"<Region", "wall", "entries", "compute", "MPI", "waiting", "<hottest function"}
	p.show(heading, len(r.Regions), most, func(i int) []string {
		g := &r.Regions[i]
		var hottest string
		if len(g.Hotspots) > 0 {
			hottest = human.Shorten(g.Hotspots[0].Function, 16)
		}
		return []string{
			clip(g.Name, 18), human.Seconds(g.WallSeconds), human.Number(g.Entries),
			secondsOrUnknown(g.ComputeSeconds), secondsOrUnknown(g.MPISeconds),
			waited(r, g.WaitingSeconds), hottest,
		}
	})
	if r.Job.Region != "" {
		return
	}
	for _, g := range r.Regions[:min(len(r.Regions), mostDetailed)] {
		p.functions(r, fmt.Sprintf("In %s", clip(g.Name, 22)), g.Functions, mostCalls)
	}
}

func secondsOrUnknown(seconds *float64) string {
	if seconds == nil {
		return "n/a"
	}
	return human.Seconds(*seconds)
}
