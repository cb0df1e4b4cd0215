package exporters

import (
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// variables writes those that change performance, as a shell would set them.
func (p *page) variables(r *report.Report) {
	const limit = 20
	names := slices.Sorted(maps.Keys(r.Job.Variables))
	if len(names) == 0 {
		return
	}
	p.Gap()
	p.Line(bold, "Variables that change performance")
	for _, name := range firstOf(names, limit) {
		p.Line(normal, p.Clip(name+"="+human.Command(r.Job.Variables[name]), 0))
	}
	p.moreInJSON(len(names)-limit, "variable")
}
