package waits

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
)

const (
	// usualDrift is what a poor crystal does.
	usualDrift, mostDrift = 1e-4, 1e-3
	// initSkew is the error of a host that nothing ties to the others but that all leave MPI_Init together.
	initSkew = 0.02
	// A fit that contradicts its bounds is split in two, down to this many.
	fewestBounds = 16
)

// line converts the times from its start on. It is fitted to those up to its end.
type line struct{ start, end, offset, slope, blur float64 }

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
		return []line{{start: list[0].at, end: list[len(list)-1].at, offset: max(least, min(0, most)), blur: initSkew}}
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
	l := line{list[0].at, list[len(list)-1].at, (least + most) / 2, low, math.Abs(most-least) / 2}
	if most >= least {
		l.blur = max(l.blur, l.swing(list, min(low, -2*usualDrift)), l.swing(list, max(low, 2*usualDrift)))
	}
	return []line{l}
}

// swing returns how far from l a line can get that keeps to the bounds, as its slope moves towards another.
// Bounds that are tight at just one time, such as those of a barrier after init, say nothing of the drift.
func (l *line) swing(list []bound, towards float64) float64 {
	slope := l.slope
	for range 24 {
		middle := (slope + towards) / 2
		if least, most := room(list, middle); least <= most {
			slope = middle
		} else {
			towards = middle
		}
	}
	least, most := room(list, slope)
	apart, turn := (least+most)/2-l.offset, (slope-l.slope)*(l.end-l.start)
	return max(math.Abs(apart), math.Abs(apart+turn)) + (most-least)/2
}

func byTime(a, b bound) int { return cmp.Compare(a.at, b.at) }

// bestFit uses likely bounds too, if the sure ones leave more room than a message needs.
func bestFit(list []bound) []line {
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
		l := &c.lines[0]
		if len(c.lines) > 1 {
			l = &c.lines[max(sort.Search(len(c.lines), func(i int) bool { return c.lines[i].start > t })-1, 0)]
		}
		// Beyond its bounds, the slope may be all wrong.
		if blur += l.blur; t > l.end || t < l.start {
			blur += (usualDrift + math.Abs(l.slope)) * max(t-l.end, l.start-t)
		}
		t += l.offset + l.slope*(t-l.start)
	}
	return t, blur
}

func (c *clock) convertEvent(e *event) {
	e.entry, _ = c.convert(e.entry)
	e.exit, e.blur = c.convert(e.exit)
	e.exit = max(e.exit, e.entry)
}

// worth ranks the bounds between two hosts, from 0 for the best: those that span most
// of the job show the drift, and those on both sides the offset.
func worth(list []bound, length float64) (rank int) {
	if slices.MaxFunc(list, byTime).at-slices.MinFunc(list, byTime).at < length/2 {
		rank += 2
	}
	if least, most := room(list, 0); math.IsInf(most-least, 0) {
		rank++
	}
	return rank
}

// clocksOf ties each host to one that is tied already, by the best bounds that there are.
func clocksOf(bs bounds, length float64) []*clock {
	type link struct{ host, parent int }
	var queues [4][]link
	clocks := make([]*clock, len(bs))
	tie := func(host int, c *clock) {
		clocks[host] = c
		for _, other := range slices.Sorted(maps.Keys(bs[host])) {
			if clocks[other] == nil {
				queue := &queues[worth(bs[other][host], length)]
				*queue = append(*queue, link{other, host})
			}
		}
	}
	for host := range clocks {
		if clocks[host] == nil {
			tie(host, &clock{lines: []line{{end: math.Inf(1), blur: float64(min(host, 1)) * initSkew}}})
		}
		for best := 0; best < len(queues); best++ {
			if len(queues[best]) == 0 {
				continue
			}
			l := queues[best][0]
			if queues[best], best = queues[best][1:], -1; clocks[l.host] == nil {
				tie(l.host, &clock{clocks[l.parent], bestFit(bs[l.host][l.parent])})
			}
		}
	}
	return clocks
}

// alignClocks puts all events on the first host's clock. No message arrives before
// it is sent, and no rank leaves a barrier before the last has come.
func (a *analysis) alignClocks(m *matches) {
	if a.hosts == 1 {
		return
	}
	clocks := clocksOf(a.gatherBounds(m), a.ranks[0].Trace.Covers.Seconds())
	for _, r := range a.ranks {
		for i := range r.events {
			clocks[r.host].convertEvent(&r.events[i])
			a.clockError = max(a.clockError, r.events[i].blur)
		}
	}
}
