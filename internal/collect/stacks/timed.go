package stacks

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxTimedSamples bounds the memory while checkpoints, which take the samples, are held up.
const maxTimedSamples = 1 << 16

// timedSample is a sample outside MPI. Such samples tell what ran between the calls of a trace.
type timedSample struct {
	ticks         uint64
	thread, stack int
	cpu           time.Duration
	earlier       time.Duration // than its ticks say
}

// timedSamples holds those that have not been taken.
type timedSamples struct {
	list []timedSample
	last time.Duration // the time of the last that was taken
}

func (t *timedSamples) add(s timedSample) {
	if len(t.list) < maxTimedSamples && s.cpu >= 0 && s.cpu < 1<<60 {
		t.list = append(t.list, s)
	}
}

// TakeTimed returns the samples outside MPI that have been drained since its last call, in order and on the clock of a trace.
// A later Fill adds their stacks to the tables.
func (s *Sampler) TakeTimed(trace *profile.Trace) []profile.Moment {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.timed.take(trace)
}

func (t *timedSamples) take(trace *profile.Trace) (moments []profile.Moment) {
	timeOf := func(s timedSample) float64 {
		return float64(int64(s.ticks-trace.Origin))*trace.Tick - float64(s.earlier)
	}
	slices.SortStableFunc(t.list, func(a, b timedSample) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	for _, s := range t.list {
		at := timeOf(s)
		if trace.Tick == 0 || at < 0 || at > float64(trace.Covers+time.Second) {
			continue
		}
		// Another thread's sample may have been a moment late for the last drain.
		t.last = max(t.last, min(time.Duration(at), trace.Covers))
		moments = append(moments, profile.Moment{At: t.last, Stack: s.stack, CPU: s.cpu, Thread: s.thread})
	}
	t.list = t.list[:0]
	return moments
}
