package stats

// Bins is time in bins of one width.
type Bins struct {
	Width   float64
	Seconds []float64
}

// Spread adds seconds evenly from one time to another. What lies beyond the end goes to the last bin.
func (b Bins) Spread(from, to, seconds float64) {
	last := len(b.Seconds) - 1
	binOf := func(t float64) int { return int(min(t/b.Width, float64(last))) }
	for i := binOf(from); i < binOf(to); i++ {
		part := seconds * (float64(i+1)*b.Width - from) / (to - from)
		b.Seconds[i] += part
		seconds -= part
		from = float64(i+1) * b.Width
	}
	b.Seconds[binOf(to)] += seconds
}
