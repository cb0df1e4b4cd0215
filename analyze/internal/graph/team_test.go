package graph

import (
	"slices"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The main thread sleeps for two stretches of 100 ms. Its other thread works throughout the first.
func TestSleepWhileTheTeamWorksIsWork(t *testing.T) {
	const ms = time.Millisecond
	s := newScript(1, 200*ms)
	for _, at := range []time.Duration{100 * ms, 200 * ms} {
		s.call(0, "Comm_rank", at, at, profile.Event{Kind: profile.Other, Flags: profile.Slept, OffCPU: 100 * ms})
	}
	job := s.job()
	p := job.Ranks[0]
	p.SampleRate = 100
	var samples []profile.Moment
	for at := 5 * ms; at < 100*ms; at += 10 * ms {
		samples = append(samples, profile.Moment{At: at, Stack: profile.None, CPU: 10 * ms, Thread: 1})
	}
	p.Trace.Append(nil, samples)

	g := Build(job, Options{})
	if first, second := g.Calls[0], g.Calls[1]; first.OffCPU != 0 || second.OffCPU != 100*ms || !second.Has(Slept) {
		t.Errorf("the calls are %+v and %+v, want sleep before the second only", first, second)
	}
	p.Samples = profile.Samples{{Thread: 1, Function: profile.None, CPU: time.Second}}
	if line := g.Lines[0]; len(line.Samples) != 10 || !slices.Equal(slices.Collect(line.Work(new(profile.Reader))), p.Samples) {
		t.Errorf("the line has %d samples, want 10 and all of its team's work", len(line.Samples))
	}
}
