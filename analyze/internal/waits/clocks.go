package waits

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
)

const (
	// mostDrift is ten times what a poor crystal does.
	mostDrift = 1e-3
	// initSkew is the error of a host that nothing ties to the others but that all leave MPI_Init together.
	initSkew = 0.02
	// A fit that contradicts its bounds is split in two, down to this many.
	fewestBounds = 16
)

// line converts the times from its start on.
type line struct{ start, offset, slope, blur float64 }

// room returns the least and the greatest offset at the first bound's time that a slope leaves.
func room(list []bound, slope float64) (least, most float64) {
	least, most = math.Inf(-1), math.Inf(1)
	for _, b := range list {
		if offset := b.offset - slope*(b.at-list[0].at); b.upper {
			most = min(most, offset)
		} else {
			least = max(least, offset)
		}
	}
	return least, most
}

// fit returns lines through the middle of bounds that are in the order of time.
func fit(list []bound) []line {
	width := func(slope float64) float64 {
		least, most := room(list, slope)
		return most - least
	}
	if least, most := room(list, 0); math.IsInf(most-least, 0) {
		return []line{{start: list[0].at, offset: max(least, min(0, most)), blur: initSkew}}
	}
	low, high := -mostDrift, mostDrift
	for range 50 { // the width is concave in the slope
		if third := (high - low) / 3; width(low+third) < width(high-third) {
			low += third
		} else {
			high -= third
		}
	}
	if math.Abs(low) > 0.99*mostDrift { // the bounds do not settle it
		low = 0
	}
	least, most := room(list, low)
	if most < least && len(list) >= 2*fewestBounds {
		return append(fit(list[:len(list)/2]), fit(list[len(list)/2:])...)
	}
	return []line{{list[0].at, (least + most) / 2, low, math.Abs(most-least) / 2}}
}

// bestFit uses likely bounds too, if the sure ones leave more room than a message needs.
func bestFit(list []bound) []line {
	byTime := func(a, b bound) int { return cmp.Compare(a.at, b.at) }
	slices.SortStableFunc(list, byTime)
	lines := fit(list)
	if slices.ContainsFunc(lines, func(l line) bool { return l.blur > worstLatency }) {
		lines = fit(slices.SortedStableFunc(slices.Values(slices.Concat(list, anchors(list))), byTime))
	}
	return lines
}

// clock converts a host's times to those of its parent, which is nil for the job's own clock.
type clock struct {
	parent *clock
	lines  []line
}

func (c *clock) convert(t float64) (converted, blur float64) {
	for ; c != nil; c = c.parent {
		l := c.lines[max(sort.Search(len(c.lines), func(i int) bool { return c.lines[i].start > t })-1, 0)]
		t, blur = t+l.offset+l.slope*(t-l.start), blur+l.blur
	}
	return t, blur
}

// clocksOf ties each host to one that is tied already: by bounds on both sides if it can, else on one.
func clocksOf(bs bounds) []*clock {
	clocks, tied := make([]*clock, len(bs)), []int{0}
	clocks[0] = &clock{lines: []line{{}}}
	spread := func(from int, twoSided bool) {
		for i := from; i < len(tied); i++ {
			for _, host := range slices.Sorted(maps.Keys(bs[tied[i]])) {
				list := bs[host][tied[i]]
				if least, most := room(list, 0); clocks[host] != nil || twoSided && math.IsInf(most-least, 0) {
					continue
				}
				clocks[host], tied = &clock{clocks[tied[i]], bestFit(list)}, append(tied, host)
			}
		}
	}
	for host := range clocks {
		from := len(tied)
		if host == 0 {
			from = 0
		} else if clocks[host] == nil {
			clocks[host], tied = &clock{lines: []line{{blur: initSkew}}}, append(tied, host)
		}
		spread(from, true)
		spread(from, false)
	}
	return clocks
}

// alignClocks puts all events on the first host's clock. No message arrives before
// it is sent, and no rank leaves a barrier before the last has come.
func (a *analysis) alignClocks(m *matches) {
	if a.hosts == 1 {
		return
	}
	clocks := clocksOf(a.gatherBounds(m))
	for _, r := range a.ranks {
		for i := range r.events {
			e := &r.events[i]
			e.entry, _ = clocks[r.host].convert(e.entry)
			e.exit, e.blur = clocks[r.host].convert(e.exit)
			e.exit, a.clockError = max(e.exit, e.entry), max(a.clockError, e.blur)
		}
	}
}
