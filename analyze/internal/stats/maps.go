// Package stats holds the small sums, groupings, rankings and medians that several parts of the analysis need.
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

// SumOfKnown adds two figures of which either may be unknown. It is nil only if both are.
func SumOfKnown(a, b *float64) *float64 {
	if a == nil && b == nil {
		return nil
	}
	return new(*cmp.Or(a, new(0.0)) + *cmp.Or(b, new(0.0)))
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
	return Cached(m, key, func() M { return M{} })
}

// At returns the value for a key, which starts as the zero value.
func At[K comparable, V any](m map[K]*V, key K) *V {
	return Cached(m, key, func() *V { return new(V) })
}

// Cached returns the value for a key, and makes it the first time.
func Cached[K comparable, V any](m map[K]V, key K, create func() V) V {
	value, known := m[key]
	if !known {
		value = create()
		m[key] = value
	}
	return value
}

// IndexOf returns the place in a list of the entry with a key. If the key is new, it appends fresh as that entry.
func IndexOf[K comparable, V any](list *[]V, indexes map[K]int, key K, fresh V) int {
	return Cached(indexes, key, func() int {
		*list = append(*list, fresh)
		return len(*list) - 1
	})
}

// GroupBy puts the values with the same key together, in the order of their first appearance.
func GroupBy[K comparable, V any](values []V, key func(V) K) (groups [][]V) {
	indexes := map[K]int{}
	for _, value := range values {
		i := IndexOf(&groups, indexes, key(value), nil)
		groups[i] = append(groups[i], value)
	}
	return groups
}

// LongestFirst orders two things by their times, and else by their names.
func LongestFirst(a, b float64, nameOfA, nameOfB string) int {
	if a != b {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(nameOfA, nameOfB)
}
