// Package stats holds the small sums, rankings and medians that several parts of the analysis need.
package stats

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// AddAll adds each value of one map to the same key's in another.
func AddAll[K comparable, V float64 | uint64](to, from map[K]V) {
	for key, value := range from {
		to[key] += value
	}
}

// TopKeys returns the n keys with the most time. Ties go by order.
func TopKeys[K comparable](times map[K]float64, n int, order func(a, b K) int) []K {
	keys := slices.SortedFunc(maps.Keys(times), func(a, b K) int { return cmp.Or(cmp.Compare(times[b], times[a]), order(a, b)) })
	return keys[:min(n, len(keys))]
}

// TopShares lists the n functions with the most time.
func TopShares(times map[string]float64, n int) []report.Share {
	list := []report.Share{}
	for _, name := range TopKeys(times, n, cmp.Compare) {
		list = append(list, report.Share{Function: name, Seconds: times[name]})
	}
	return list
}

// InnerMap returns the inner map for a key, making it if need be.
func InnerMap[K, I comparable, V any, M ~map[I]V](m map[K]M, key K) M {
	if m[key] == nil {
		m[key] = M{}
	}
	return m[key]
}

// LongestFirst orders two things by their times, and else by their names.
func LongestFirst(a, b float64, nameOfA, nameOfB string) int {
	if a != b {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(nameOfA, nameOfB)
}
