package stacks

import (
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestAThreadBetweenPollsIsSeenAtItsLastCall(t *testing.T) {
	const now, fresh, old = time.Hour, time.Hour, time.Hour - time.Minute
	s := &Sampler{latest: map[int]sighting{0: {7, fresh, true}, 1: {8, old, true}, 2: {9, fresh, false}}}
	p := &profile.Process{Phase: profile.Running, Ended: true, Threads: []profile.Thread{{Main: true}, {MPICalls: 1}, {MPICalls: 1}}}
	s.fillSightings(p, now)
	if got := p.Threads[0].Sighting; got == nil || *got != (profile.Sighting{Stack: 7, InCall: true}) {
		t.Errorf("a thread that polls is at %+v", got)
	}
	if got := p.Threads[1].Sighting; got != nil {
		t.Errorf("a thread that left MPI long ago is at %+v", got)
	}
	if got := p.Threads[2].Sighting; got == nil || *got != (profile.Sighting{Stack: 9}) {
		t.Errorf("a thread that computes is at %+v", got)
	}
}
