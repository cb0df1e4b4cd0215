package exporters

import (
	"fmt"
	"math"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// check says how much --check has compared, and what it found.
func (p *page) check(r *report.Report) {
	c := r.Check
	if c == nil || c.Share == nil {
		return
	}
	outcome := "no mistake found"
	if n := len(r.Mistakes()); n > 0 {
		outcome = human.Count(n, "finding")
	}
	if !p.brief() {
		p.Gap()
	}
	p.Line(normal, fmt.Sprintf("Checked %.0f%% of %s: %s.", math.Floor(*c.Share*100), human.Count(c.Operations, "operation"), outcome))
}
