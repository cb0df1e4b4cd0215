package symbolize

import (
	"cmp"
	"slices"
	"sort"
)

// spans maps ranges of addresses that do not overlap to values.
type spans[T any] []span[T]

type span[T any] struct {
	start, end uint64
	value      T
}

func (s *spans[T]) add(ranges [][2]uint64, value T) {
	for _, r := range ranges {
		if r[0] > 0 && r[1] > r[0] { // the linker moves discarded code to address 0
			*s = append(*s, span[T]{r[0], r[1], value})
		}
	}
}

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
}

func (s spans[T]) at(address uint64) (value T) {
	if i := sort.Search(len(s), func(i int) bool { return s[i].start > address }) - 1; i >= 0 && address < s[i].end {
		return s[i].value
	}
	return value
}
