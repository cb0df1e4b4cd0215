package difftext

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

func seconds(s *float64) string { return human.Measured(s, human.Seconds) }

func asIs(s string) string { return s }

// shortCount writes a count in at most 6 columns.
func shortCount[T uint64 | float64](count T) string {
	n, unit := float64(count), 0
	if n < 1e5 {
		return human.Number(uint64(n))
	}
	for ; n >= 999.5 && unit < 6; unit++ {
		n /= 1000
	}
	return human.TwoDigits(n) + " kMGTPE"[unit:unit+1]
}

func ratio(p diff.Pair) string {
	switch {
	case p.Ratio == nil && p.A != nil && p.B != nil && *p.B > 0:
		return "new"
	case p.Ratio == nil:
		return "n/a"
	case *p.Ratio >= 100:
		return shortCount(*p.Ratio) + "x"
	}
	return fmt.Sprintf("%.2fx", *p.Ratio)
}

// mark follows a figure. It is never empty, so that figures line up.
func mark(c diff.Change) string {
	switch {
	case c.Significant:
		return "*"
	case c.Suggestive:
		return "?"
	}
	return " "
}
