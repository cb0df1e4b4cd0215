package stats

import (
	"slices"
)

// Median sorts the values, and returns their median, or 0 if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// NthWithZeros returns the value in place n of count rising values, of which those that are not given are 0.
// It sorts the given ones, of which none is negative.
func NthWithZeros(values []float64, count, n int) float64 {
	n -= count - len(values)
	if n < 0 {
		return 0
	}
	slices.Sort(values)
	return values[n]
}
