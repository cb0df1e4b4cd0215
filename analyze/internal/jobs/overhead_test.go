package jobs

import (
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

func TestOverheadCountsEachCollectorOnce(t *testing.T) {
	const s = time.Second
	node := &profile.Node{CollectorCPU: 3 * s, Replaying: profile.Replaying{CPU: s, Stalls: s}}
	ranks := []*profile.Process{
		{Node: node, SampleRate: 100, Init: 10 * s, Wall: 90 * s, InWrappers: 2 * s, InSampler: s},
		{Node: node, SampleRate: 100, Wall: 100 * s, InWrappers: 2 * s, InSampler: s},
	}
	want := report.Overhead{Percent: 5, WrapperSeconds: 4, SamplingSeconds: 3, CollectorSeconds: 3}
	if got := Overhead(ranks); got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	ranks[1].SampleRate = 0
	if got := Overhead(ranks); got != nil {
		t.Errorf("without samples, got %+v", got)
	}
	ranks[1].SampleRate, node.CollectorCPU = 100, 0
	if got := Overhead(ranks); got != nil {
		t.Errorf("from a result that lacks the figures, got %+v", got)
	}
}
