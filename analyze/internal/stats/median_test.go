package stats

import "testing"

func TestMissingValuesAreZeros(t *testing.T) {
	for n, want := range []float64{0, 0, 1, 2, 3} {
		if got := NthWithZeros([]float64{3, 1, 2}, 5, n); got != want {
			t.Errorf("place %d has %v, want %v", n, got, want)
		}
	}
}
