package stats

import (
	"math/bits"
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

// selectNth returns the value that has place n among the sorted values, which it reorders.
// Those before that place are then no larger.
func selectNth(values []float64, n int) float64 {
	low, high := 0, len(values)-1
	// An order that defeats the pivots ends in a sort.
	for tries := 2 * bits.Len(uint(len(values))); high-low > 16 && tries > 0; tries-- {
		a, b, c := values[low], values[(low+high)/2], values[high]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i++
				j--
			}
		}
		switch {
		case n <= j:
			high = j
		case n >= i:
			low = i
		default:
			return values[n]
		}
	}
	slices.Sort(values[low : high+1])
	return values[n]
}

// NthWithZeros is nth among count values, of which those that are not given are 0. None is negative.
func NthWithZeros(values []float64, count, n int) float64 {
	n -= count - len(values)
	if n < 0 {
		return 0
	}
	return selectNth(values, n)
}
