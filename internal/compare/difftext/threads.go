package difftext

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

// demand is the time in which some threads ran or wanted to.
func demand(u *diff.Usage) float64 {
	if u == nil {
		return 0
	}
	return *cmp.Or(u.CPUSeconds, new(0.0)) + *cmp.Or(u.QueuedSeconds, new(0.0))
}

func slashed(x, y *uint64) string {
	return human.Measured(x, shortCount) + "/" + human.Measured(y, shortCount)
}

// threads writes those that changed most, in rank order.
func (p *page) threads(all []diff.Threads) {
	const limit = 8
	change := func(t diff.Threads) float64 { return math.Abs(demand(t.B) - demand(t.A)) }
	list := slices.SortedStableFunc(slices.Values(all), func(x, y diff.Threads) int { return cmp.Compare(change(y), change(x)) })
	list = list[:min(len(list), limit)]
	var rows [][]string
	for _, t := range all {
		if !slices.Contains(list, t) {
			continue
		}
		name := fmt.Sprint(t.Rank, " ", t.Role)
		for i, u := range []*diff.Usage{t.A, t.B} {
			row := []string{name, "AB"[i : i+1], "none"}
			if u != nil {
				row = append(row[:2], human.Shorten(human.Measured(u.AllowedCPUs, asIs), 9), seconds(u.CPUSeconds), seconds(u.QueuedSeconds),
					slashed(u.VoluntarySwitches, u.InvoluntarySwitches), human.Measured(u.Migrations, shortCount), slashed(u.MinorFaults, u.MajorFaults))
			}
			rows = append(rows, row)
			name = ""
		}
	}
	p.Table([]string{"<Thread", "", "CPUs", "ran", "queued", "switches", "moves", "faults"}, rows)
	p.more(len(all)-limit, "thread")
	if rows != nil {
		p.Paragraph(terminal.Normal, "By rank and role; mpi is the thread that calls MPI. Queued is waiting for a core. "+
			"Switches are voluntary/forced, moves are migrations, and page faults are minor/major.")
	}
}
