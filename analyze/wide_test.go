package analyze

import (
	"math"
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
)

const wideRanks, wideSteps, wideSlow, wideExtra = 48, 200, 13, 0.05

// Every other rank loses all of the slow rank's extra time.
const wideCaused = (wideRanks - 1) * wideSteps * wideExtra

func hasNote(r *Report, kind string) bool {
	return slices.ContainsFunc(r.Notes, func(n report.Note) bool { return n.Kind == kind })
}

// Each rank has only as many events as in the largest jobs, and the hosts' clocks are seconds apart and drift.
func TestWideJobsNameTheirCulprit(t *testing.T) {
	for pattern, within := range map[string]float64{"barrier": 0.02, "ring": 0.05, "relay": 0.1, "wavefront": 0.35} {
		r := analyzed(t, Options{}, played(pattern, wideSteps, wideExtra).spread(4, 64))
		if c := r.Culprits; len(c) != 1 || c[0].Rank != wideSlow || !c[0].Estimated || math.Abs(c[0].WaitingCausedSeconds/wideCaused-1) > within {
			t.Errorf("%s: %+v, want %v s", pattern, c, wideCaused)
		}
		if c := analyzed(t, Options{}, played(pattern, wideSteps, 0).spread(4, 64)).Culprits; len(c) > 0 {
			t.Errorf("%s, balanced: %+v", pattern, c)
		}
	}
}

// A job is wide on a host for each rank, although it has kept every event.
func TestWideAndExactAnswersAgree(t *testing.T) {
	for pattern := range patterns {
		const steps = 25
		exact := analyzed(t, Options{}, played(pattern, steps, wideExtra).Job)
		wide := analyzed(t, Options{}, played(pattern, steps, wideExtra).spread(1, math.MaxInt))
		if exact.Waiting.Estimated || !wide.Waiting.Estimated {
			t.Errorf("%s: only the second is an estimate: %+v, %+v", pattern, exact.Waiting, wide.Waiting)
		}
		for i, rank := range exact.Ranks {
			if got, want := wide.Ranks[i].Waiting.Seconds, rank.Waiting.Seconds; math.Abs(got-want) > *rank.WallSeconds/100 {
				t.Errorf("%s: rank %d waits for %v s, want %v s", pattern, i, got, want)
			}
		}
		for _, r := range []*Report{exact, wide} {
			if len(r.Culprits) != 1 || r.Culprits[0].Rank != wideSlow {
				t.Errorf("%s: %+v", pattern, r.Culprits)
			}
		}
	}
}

func TestAMasterWithMorePeersThanEventsHasANote(t *testing.T) {
	r := analyzed(t, Options{}, played("master", wideSteps, wideExtra).spread(4, 300))
	if hasNote(r, "sparse-trace") || len(r.Culprits) != 1 || r.Culprits[0].Rank != wideSlow {
		t.Errorf("%+v, %+v", r.Notes, r.Culprits)
	}
	// With 47 workers a step has 94 events, so all but a few of the workers' waits go unseen.
	if r := analyzed(t, Options{}, played("master", wideSteps, wideExtra).spread(4, 64)); !hasNote(r, "sparse-trace") {
		t.Errorf("%+v", r.Notes)
	}
}

// The master's events are sampled, and the workers' are not.
func TestWorkersWaitForASampledMaster(t *testing.T) {
	r := analyzed(t, Options{}, played("master", wideSteps, wideExtra).spread(1, 2*wideSteps+1))
	if want := float64(wideCaused); math.Abs(r.Waiting.Seconds/want-1) > 0.1 {
		t.Errorf("%+v, want %v s", r.Waiting, want)
	}
}
