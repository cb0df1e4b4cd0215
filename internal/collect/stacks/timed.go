package stacks

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxTimedSamples is 20 seconds of one thread at the default rate.
const maxTimedSamples = 2048

type timedSample struct {
	ticks uint64
	stack int
	cpu   time.Duration
}

// timedSamples keeps an even share of the samples outside MPI, with their times.
// They tell what a rank was doing in the very stretches in which it was late.
type timedSamples struct {
	list     []timedSample
	halvings int
}

func (t *timedSamples) add(s timedSample) {
	if rand.Uint64()%(1<<t.halvings) != 0 {
		return
	}
	s.cpu <<= t.halvings
	t.list = append(t.list, s)
	if len(t.list) > maxTimedSamples {
		t.list = halved(t.list)
		t.halvings++
	}
}

// halved keeps one of each pair, by chance: a fixed choice would fall in with loops.
func halved(list []timedSample) []timedSample {
	kept := make([]timedSample, len(list)/2)
	for i := range kept {
		kept[i] = list[2*i+rand.IntN(2)]
		kept[i].cpu *= 2
	}
	return kept
}

// moments returns at most so many samples, on the clock of a trace.
func (t *timedSamples) moments(trace *profile.Trace, limit int) (moments profile.Moments) {
	list := t.list
	for len(list) > limit {
		list = halved(list)
	}
	for _, s := range list {
		if at := float64(s.ticks-trace.Origin) * trace.Tick; at <= float64(trace.Covers) && s.cpu >= 0 && s.cpu < 1<<60 {
			moments = append(moments, profile.Moment{At: time.Duration(at), Stack: s.stack, CPU: s.cpu})
		}
	}
	slices.SortFunc(moments, func(a, b profile.Moment) int { return cmp.Compare(a.At, b.At) })
	return moments
}
