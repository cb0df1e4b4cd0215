package stats

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gprof-mpi/gprof-mpi/test/seeded"
)

func TestNthIsAsAfterSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Map(rapid.IntRange(1, 40), func(n int) float64 { return float64(n) }), 40, 200).Draw(t, "values")
		all := append(make([]float64, rapid.IntRange(0, 20).Draw(t, "zeros")), slices.Sorted(slices.Values(values))...)
		n := rapid.IntRange(0, len(all)-1).Draw(t, "n")
		if got := NthWithZeros(values, len(all), n); got != all[n] {
			t.Fatalf("%v, want %v", got, all[n])
		}
	})
}
