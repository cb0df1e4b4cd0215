package stats

// SparseSum adds up one rank's seconds under a few of many numbers. Emptying it takes as long as it has entries.
type SparseSum struct {
	Seconds []float64
	seen    []bool
	// Numbers lists those that have been added to, in the order of their first use.
	Numbers []int32
}

// Reset empties it, and makes room for the numbers below n.
func (s *SparseSum) Reset(n int) {
	for _, number := range s.Numbers {
		s.Seconds[number], s.seen[number] = 0, false
	}
	s.Numbers = s.Numbers[:0]
	if len(s.Seconds) < n {
		s.Seconds, s.seen = make([]float64, n), make([]bool, n)
	}
}

// Add adds seconds to those of a number.
func (s *SparseSum) Add(number int32, seconds float64) {
	if !s.seen[number] {
		s.seen[number] = true
		s.Numbers = append(s.Numbers, number)
	}
	s.Seconds[number] += seconds
}
