package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Counting says what the counts rest on.
type Counting struct {
	// Sets has an entry for each kind of node.
	Sets []EventSet `json:"sets"`
	// CountedShare is the part of the CPU time of the program's threads that the counts stand for.
	CountedShare  *float64 `json:"counted_share"`
	LostOverflows uint64   `json:"lost_overflows"`
	Throttled     uint64   `json:"throttled"`
	// LeftOut says that the report has no counts because it is of a region, or leaves out a pause.
	LeftOut bool `json:"left_out,omitempty"`
}

// EventSet is the events of the ranks whose nodes had the same ones, with the same outcome.
type EventSet struct {
	// Name is nil without hardware counters, and Unavailable then says why.
	Name        *string        `json:"name"`
	Unavailable string         `json:"unavailable,omitempty"`
	Ranks       []int          `json:"ranks"`
	Events      []CountedEvent `json:"events"`
}

// CountedEvent is one event on one PMU.
type CountedEvent struct {
	Name      string `json:"name"`
	PMU       string `json:"pmu,omitempty"`
	Requested bool   `json:"requested,omitempty"`
	// Unavailable says why it has no counts.
	Unavailable string `json:"unavailable,omitempty"`
	// TotalsOnly says that functions have no counts of it.
	TotalsOnly bool `json:"totals_only,omitempty"`
	// RunningShare is below 1 if it took turns with other events, and its counts are scaled.
	RunningShare *float64 `json:"running_share"`
}

// wholeShare is the part of something's time that counts must stand for to pass as its counts.
const wholeShare = 0.9

// countSums adds up counts by function.
type countSums struct {
	code         map[codeKey]*codeMeter
	counted, all float64 // seconds, as in rankCounts
}

func newCountSums() *countSums { return &countSums{code: map[codeKey]*codeMeter{}} }

// add also gives the rank's description its counts and metrics.
func (s *countSums) add(tables *reader, p *profile.Process, rank *Rank) {
	c := countsOf(p)
	s.counted, s.all = s.counted+c.counted.Seconds(), s.all+c.all.Seconds()
	var whole meter
	for _, thread := range slices.Sorted(maps.Keys(c.threads)) {
		if whole.addTotals(p.Node.Counting, c.threads[thread]); thread >= 0 {
			var m meter
			m.addTotals(p.Node.Counting, c.threads[thread])
			rank.Threads[thread].Counters, rank.Threads[thread].Metrics = m.counts, m.metrics()
		}
	}
	rank.Counters, rank.Metrics = whole.counts, whole.metrics()
	c.addCode(tables, s.code)
}

func (s *countSums) merge(other *countSums) {
	s.counted, s.all = s.counted+other.counted, s.all+other.all
	for key, from := range other.code {
		if m := s.code[key]; m == nil {
			s.code[key] = from
		} else {
			m.sampled, m.placed = m.sampled+from.sampled, m.placed+from.placed
			m.merge(&from.meter)
		}
	}
}

// describe gives the report's hotspots their counts and metrics.
func (s *countSums) describe(r *Report) {
	if s.counted > 0 {
		r.Counting.CountedShare = new(s.counted / s.all)
	}
	for i := range r.Hotspots {
		h := &r.Hotspots[i]
		// A function that was too brief for one overflow of cycles did not take 0 of them.
		if m := s.code[codeKey{h.Function, h.Module}]; m != nil && m.placed > 0 && m.placed >= wholeShare*m.sampled && m.ticked == m.onCores {
			h.Counters, h.Metrics = m.counts, m.metrics()
		}
	}
}

// rankCounts is the totals of a process that can be believed.
type rankCounts struct {
	*profile.Process
	threads map[int]profile.ThreadCounts
	// opened holds the threads that were counted at all, for however short a time.
	opened map[int]bool
	// all is the CPU time of the program's threads, and counted the part that has totals.
	counted, all time.Duration
}

func countsOf(p *profile.Process) rankCounts {
	c := rankCounts{Process: p, threads: map[int]profile.ThreadCounts{}, opened: map[int]bool{}}
	if p.Counts != nil {
		for _, total := range p.Counts.Threads {
			if p.Node.Counting.Counters[total.Counter].Problem == "" {
				c.threads[total.Thread], c.opened[total.Thread] = append(c.threads[total.Thread], total), true
			}
		}
	}
	// A thread is found a moment after its start, and its CPU time is read a moment after its counters.
	const slack = 50 * time.Millisecond
	for i, t := range p.Threads {
		if t.Helper {
			continue
		}
		covered := timeCovered(p.Node.Counting, c.threads[i])
		used := covered
		if t.Usage != nil {
			if used = t.Usage.CPU; t.Main && p.Usage != nil {
				used = max(used-p.Usage.Earlier, 0)
			}
		}
		if c.all += used; c.opened[i] && (covered+slack).Seconds() >= wholeShare*used.Seconds() {
			c.counted += used
		} else {
			delete(c.threads, i)
		}
	}
	return c
}

// timeCovered returns the CPU time that one thread's totals stand for. A hybrid's PMUs share it.
func timeCovered(counting *profile.Counting, totals profile.ThreadCounts) time.Duration {
	var longest, onCores time.Duration
	for _, total := range totals {
		if longest = max(longest, total.Time); counting.Counters[total.Counter].Role == profile.RoleCycles {
			onCores += total.Time
		}
	}
	return max(longest, onCores)
}

// codeMeter adds up one function.
type codeMeter struct {
	meter
	// sampled is its seconds on the threads that were counted, and placed the part that has counts.
	sampled, placed float64
}

func (c rankCounts) addCode(tables *reader, code map[codeKey]*codeMeter) {
	if len(c.opened) == 0 {
		return
	}
	at := func(key codeKey) *codeMeter {
		if code[key] == nil {
			code[key] = &codeMeter{}
		}
		return code[key]
	}
	names := tables.codeOf(c.Node)
	for _, s := range tables.Samples(c.Process) {
		if s.Function == profile.None && c.opened[s.Thread] {
			at(names.keys[names.innermost(s.Stack)]).sampled += s.CPU.Seconds()
		}
	}
	counters := c.Node.Counting.Counters
	totals := make([]profile.ThreadCount, len(counters))
	for _, total := range c.Counts.Threads {
		totals[total.Counter].Count += total.Count
		totals[total.Counter].Time += total.Time
	}
	byFunction := map[codeKey]map[int]amount{}
	for _, row := range tables.Code(c.Process) {
		key := names.keys[names.at[row.Location]]
		amounts := group(byFunction, key)
		amounts[row.Counter] = amounts[row.Counter].plus(amount{float64(row.Count), row.Overflows})
	}
	for key, amounts := range byFunction {
		seconds := amounts[profile.None].value / float64(time.Second)
		at(key).placed += seconds
		at(key).addFunction(counters, totals, amounts, seconds)
	}
}

// countingOf returns nil if no rank tried to count.
func countingOf(v *view, ranks []*profile.Process) *Counting {
	var c Counting
	var kinds []*profile.Counting
	var times [][][2]float64 // running and whole, by set and event
	for _, p := range ranks {
		own := p.Node.Counting
		if own == nil {
			continue
		}
		i := slices.IndexFunc(kinds, func(k *profile.Counting) bool {
			return k == own || k.Set == own.Set && k.Problem == own.Problem && slices.Equal(k.Counters, own.Counters)
		})
		if i < 0 {
			i, kinds, c.Sets = len(kinds), append(kinds, own), append(c.Sets, eventSetOf(own))
			times = append(times, make([][2]float64, len(own.Counters)))
		}
		if c.Sets[i].Ranks = append(c.Sets[i].Ranks, int(p.Rank)); p.Counts == nil {
			continue
		}
		c.LostOverflows, c.Throttled = c.LostOverflows+p.Counts.Lost, c.Throttled+p.Counts.Throttled
		for _, total := range p.Counts.Threads {
			t := &times[i][total.Counter]
			t[0], t[1] = t[0]+total.Running.Seconds(), t[1]+total.Time.Seconds()
		}
	}
	for i, set := range c.Sets {
		for j, t := range times[i] {
			if t[1] > 0 && set.Events[j].Unavailable == "" {
				set.Events[j].RunningShare = new(min(t[0]/t[1], 1))
			}
		}
	}
	if c.Sets == nil {
		return nil
	}
	// Counts cannot be cut to a part of the run, as the view has cut its ranks.
	c.LeftOut = slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p != v.original[p.Rank] })
	return &c
}

func eventSetOf(c *profile.Counting) EventSet {
	set := EventSet{Unavailable: c.Problem, Events: []CountedEvent{}}
	if c.Problem == "" {
		set.Name = new(c.Set)
	}
	for _, e := range c.Counters {
		set.Events = append(set.Events, CountedEvent{Name: e.Name, PMU: e.PMU, Requested: e.Requested, Unavailable: e.Problem, TotalsOnly: e.TotalsOnly})
	}
	return set
}

// counterNotes says where counts are less than they seem. A machine without counters needs no note.
func counterNotes(r *Report, ranks []*profile.Process) (notes []Note) {
	if r.Counting == nil {
		return nil
	}
	note := func(kind, format string, args ...any) {
		notes = append(notes, Note{kind, fmt.Sprintf(format, args...)})
	}
	if failed := failedRequests(r.Counting); failed != nil {
		note("unavailable-events", "Not counted: %s.", strings.Join(failed, "; "))
	}
	if !slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p.Counts != nil }) {
		return notes
	}
	if r.Counting.LeftOut {
		if slices.ContainsFunc(r.Counting.Sets[0].Events, func(e CountedEvent) bool { return e.Requested }) {
			note("counters-left-out", "Counts are left out: they cover the whole run, and cannot be narrowed to a region or leave out a pause.")
		}
		return notes
	}
	reason := "their node has no counters, or their threads were too short-lived"
	if partial := ranksOf(ranks, func(p *profile.Process) bool {
		if p.Counts != nil && p.Counts.Problem != "" {
			reason = p.Counts.Problem
			return true
		}
		c := countsOf(p)
		return c.all-c.counted > time.Second/4 && c.counted.Seconds() < wholeShare*c.all.Seconds()
	}); partial != nil {
		note("partial-counters", "Counts leave out some or all threads of %s: %s. Metrics are of the rest.", words.Ranks(partial), reason)
	}
	if uneven(ranks) {
		note("mixed-counters", "The job ran on cores with different events, so each count and metric is of the cores that have its events.")
	}
	if lossy := ranksOf(ranks, losesOverflows); lossy != nil {
		note("lost-overflows", "On %s, events overflowed too often to be recorded, so counts are too low. Name fewer in --events.", words.Ranks(lossy))
	}
	return notes
}

func failedRequests(c *Counting) (failed []string) {
	var reasons []string
	names := map[string][]string{}
	for _, set := range c.Sets {
		for _, e := range set.Events {
			if why := e.Unavailable; e.Requested && why != "" && !slices.Contains(names[why], e.Name) {
				if names[why] = append(names[why], e.Name); len(names[why]) == 1 {
					reasons = append(reasons, why)
				}
			}
		}
	}
	for _, why := range reasons {
		failed = append(failed, fmt.Sprintf("%s (%s)", strings.Join(names[why], ", "), why))
	}
	return failed
}

// uneven reports whether a good part of the time was spent on cores that lack events which others have.
func uneven(ranks []*profile.Process) bool {
	var all time.Duration
	byEvent := map[string]time.Duration{}
	for _, p := range ranks {
		for _, totals := range countsOf(p).threads {
			all += timeCovered(p.Node.Counting, totals)
			for _, total := range totals {
				byEvent[p.Node.Counting.Counters[total.Counter].Name] += total.Time
			}
		}
	}
	for _, covered := range byEvent {
		if all-covered > time.Second/4 && covered.Seconds() < wholeShare*all.Seconds() {
			return true
		}
	}
	return false
}

// losesOverflows overlooks the few that an event without a fixed period loses while it finds one.
func losesOverflows(p *profile.Process) bool {
	const few = 10
	if p.Counts == nil || p.Counts.Lost+p.Counts.Throttled <= few {
		return false
	}
	var kept uint64
	for _, row := range new(profile.Reader).Code(p) {
		kept += row.Overflows
	}
	return p.Counts.Lost+p.Counts.Throttled > few+kept/50
}
