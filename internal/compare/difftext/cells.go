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
	if count < 1e5 {
		return human.Number(uint64(count))
	}
	x, prefix := human.Scaled(float64(count))
	return human.TwoDigits(x) + prefix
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

func markedRatio(c diff.Change) string { return ratio(c.Pair) + mark(c) }

func changeCells(name string, c diff.Change) []string {
	return []string{name, seconds(c.A), seconds(c.B), markedRatio(c), seconds(c.Noise)}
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
