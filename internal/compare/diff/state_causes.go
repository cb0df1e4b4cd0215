package diff

import (
	"fmt"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// statesTopic is all that a comparison knows of states, parallel regions and files.
var statesTopic = topic{compare: compareStates, explain: findStates, tier: workTier}

// statesExplain reports whether both sides have states, and those are of the time that is compared.
func statesExplain(c *Comparison, a, b *side) bool {
	return a.Time != nil && b.Time != nil && c.Region == ""
}

// loss is a way in which a rank loses wall time.
type loss struct {
	kind string
	// seconds returns the loss of a side, or nil if that has no meaning for it.
	seconds func(*side) *float64
	// sentence has a place for "more" or "less".
	sentence string
	// where names what has most of a change, or returns "".
	where func(c *Comparison, change float64) string
}

func losses() []loss {
	return []loss{
		{"thread-imbalance", imbalanceOfRank, "The threads of a rank of B lose %s time to uneven work", unevenRegion},
		{"serial-section", serialTimeOfRank, "A rank of B spends %s time outside parallel regions", nil},
		{"lock-contention", contentionOfThread, "A thread of B spends %s time waiting for locks", waitIn(func(w Wait) bool { return w.Contended })},
		{
			"other-thread", waitingForAnotherThread, "A rank of B spends %s time waiting for another of its threads",
			waitIn(func(w Wait) bool { return w.State == report.StateLock && !w.Contended }),
		},
		{"io", onMPIThread(func(t *report.TimeByState) float64 { return t.IO }), "A rank of B spends %s time on files", slowFile},
		{
			"off-cpu", onMPIThread(func(t *report.TimeByState) float64 { return t.Sleep + t.Other }), "A rank of B spends %s time asleep or blocked",
			waitIn(func(w Wait) bool { return w.State == report.StateSleep || w.State == report.StateOther }),
		},
	}
}

func findStates(c *Comparison, a, b *side) []Cause {
	causes := slices.Concat(findLosses(c, a, b), findSystemTime(c, a, b), findStarvation(c, a, b))
	causes = dropIfExplained(causes, "serial-section", "thread-imbalance")
	// The other thread's computing has a cause of its own.
	computes := func(x Cause) bool {
		longer := func(h Hotspot) bool { return h.SelfSeconds.Significant && h.SelfSeconds.delta() / *x.Seconds > 0.5 }
		return x.Kind == "other-thread" && slices.ContainsFunc(c.Hotspots, longer)
	}
	return slices.DeleteFunc(dropIfExplained(causes, "other-thread", "serial-section"), computes)
}

// dropIfExplained drops the cause of a kind if another has most of its change, and so says more. One other kind does not count.
func dropIfExplained(causes []Cause, kind, unrelated string) []Cause {
	i := slices.IndexFunc(causes, func(x Cause) bool { return x.Kind == kind })
	saysMore := func(x Cause) bool {
		return x.Kind != kind && x.Kind != unrelated && *x.Seconds / *causes[i].Seconds > 0.5
	}
	if i >= 0 && slices.ContainsFunc(causes, saysMore) {
		return slices.Delete(causes, i, i+1)
	}
	return causes
}

func findLosses(c *Comparison, a, b *side) (causes []Cause) {
	if !statesExplain(c, a, b) {
		return nil
	}
	for _, l := range losses() {
		p := pairOf(l.seconds(a), l.seconds(b))
		if !lossDiffers(c, p, a, b) {
			continue
		}
		message := fmt.Sprintf(l.sentence+": %s.", moreOrLess(p, "more", "less"), bothValues(p, human.Seconds))
		if l.where != nil {
			if where := l.where(c, p.delta()); where != "" {
				message += fmt.Sprintf(" The largest change is in %s.", where)
			}
		}
		causes = append(causes, Cause{l.kind, message, new(p.delta())})
	}
	return causes
}

// lossDiffers reports whether a loss explains a change of the wall time, or is beyond noise by itself.
// Time that is spent waiting for a disk or another thread drifts as that of messages does.
func lossDiffers(c *Comparison, p Pair, a, b *side) bool {
	if !p.measured() {
		return false
	}
	// Starting up lies outside the wall time, and varies with the caches.
	const leastSeconds = 0.1
	measure := func(s *side, value float64) measurement {
		return measurement{value: value, excess: orZero(s.coreWaits.disturbed) + leastSeconds}
	}
	change := testDifference(measure(a, *p.A), measure(b, *p.B), max(a.drift.transfer, b.drift.transfer), 0)
	return explains(c, p.delta()) || change.Significant && matters(p.delta(), a, b)
}

func onMPIThread(part func(*report.TimeByState) float64) func(*side) *float64 {
	return func(s *side) *float64 {
		return mostOn(s, func(r *report.Rank) *float64 {
			if t := mpiThread(r); t != nil && t.Time != nil {
				return new(part(t.Time))
			}
			return nil
		})
	}
}

// waitingForAnotherThread is the MPI thread's time in locks, less all that can be contention.
func waitingForAnotherThread(s *side) *float64 {
	inLocks := onMPIThread(func(t *report.TimeByState) float64 { return t.Lock })(s)
	if inLocks == nil {
		return nil
	}
	return new(max(*inLocks-*contentionOfThread(s), 0))
}

func imbalanceOfRank(s *side) *float64 {
	return s.ifRegionsAreKnown(mostOn(s, func(r *report.Rank) *float64 { return new(orZero(r.OpenMP).ImbalanceSeconds) }))
}

func serialTimeOfRank(s *side) *float64 {
	if serialSeconds(s) == nil {
		return nil
	}
	return mostOn(s, func(r *report.Rank) *float64 { return new(orZero(r.OpenMP).SerialSeconds) })
}

// contentionOfThread shares the waiting for mutexes among the threads that both work and wait, and so not among those of an idle pool.
func contentionOfThread(s *side) *float64 {
	const leastShare = 0.01
	var seconds, threads float64
	for _, w := range s.Waits {
		if w.Contended {
			seconds += w.Seconds
		}
	}
	for i := range s.Ranks {
		for j := range s.Ranks[i].Threads {
			if t := s.Ranks[i].Threads[j].Time; t != nil && min(t.Lock, t.User+t.System+t.IO+t.Sleep) > leastShare*t.Seconds() {
				threads++
			}
		}
	}
	return new(seconds / max(threads, 1))
}

// largestChange names the item that has moved furthest in the direction of a change, or returns "".
func largestChange[T any](items []T, change float64, describe func(T) (name string, seconds Pair)) (largest string) {
	var most float64
	for _, item := range items {
		if name, seconds := describe(item); name != "" && seconds.delta()*math.Copysign(1, change) > most {
			largest, most = name, math.Abs(seconds.delta())
		}
	}
	return largest
}

func unevenRegion(c *Comparison, change float64) string {
	return largestChange(c.States.Regions, change, func(r ParallelRegion) (string, Pair) { return r.Place, r.ImbalanceSeconds })
}

func slowFile(c *Comparison, change float64) string {
	return largestChange(c.Files, change, func(f File) (string, Pair) { return f.Path, f.Seconds })
}

func waitIn(wanted func(Wait) bool) func(*Comparison, float64) string {
	return func(c *Comparison, change float64) string {
		return largestChange(c.States.Waits, change, func(w Wait) (string, Pair) {
			if !wanted(w) || w.Caller == "" {
				return "", Pair{}
			}
			return w.Caller + ", which calls " + w.Name, w.Seconds
		})
	}
}

// findSystemTime takes the kernel's time from the samples. Without them, findFaults guesses it from the counts.
func findSystemTime(c *Comparison, a, b *side) []Cause {
	if !statesExplain(c, a, b) || !a.sampled() || !b.sampled() {
		return findFaults(c, a, b)
	}
	ofBusiestThread := func(r *report.Rank) (most *float64) {
		for i := range r.Threads {
			if t := r.Threads[i].Time; t != nil {
				most = new(max(orZero(most), t.System))
			}
		}
		return most
	}
	p := pairOf(mostOn(a, ofBusiestThread), mostOn(b, ofBusiestThread))
	if !lossDiffers(c, p, a, b) {
		return findFaults(c, a, b)
	}
	larger := b
	if p.delta() < 0 {
		larger = a
	}
	var inFaults float64
	for i := range larger.Hotspots {
		inFaults += orZero(larger.Hotspots[i].PageFaultSeconds)
	}
	kind, what := "system", "in the kernel"
	if inFaults > larger.Time.System/2 {
		kind, what = "page-faults", "in the kernel, mostly for page faults"
	}
	return []Cause{{kind, fmt.Sprintf("A rank of B spends %s time %s: %s.", moreOrLess(p, "more", "less"), what, bothValues(p, human.Seconds)), new(p.delta())}}
}

// findStarvation names other processes only where the wall time differs although they are allowed for as noise.
// Where they account for all of it, the runs do not differ, and the conclusion says who waited for cores.
func findStarvation(c *Comparison, a, b *side) []Cause {
	p := pairOf(a.coreWaits.disturbed, b.coreWaits.disturbed)
	if !p.measured() || !explains(c, p.delta()) {
		return nil
	}
	return []Cause{{"starved", fmt.Sprintf("B may have lost %s time to other processes that took its cores: %s.",
		moreOrLess(p, "more", "less"), bothValues(p, human.Seconds)), new(p.delta())}}
}
