package main

import (
	"fmt"
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// computeRun is what testdata/bench/compute.c prints.
type computeRun struct {
	seconds, interrupted          float64
	rankEarly, rankLate           float64 // kB
	collectorEarly, collectorLate float64
}

func (b *bench) compute(t tool, pieces int, more ...string) (r computeRun, err error) {
	program, err := b.build("bench/compute.c")
	if err != nil {
		return r, err
	}
	out, err := b.launch(t, append([]string{program, strconv.Itoa(pieces)}, more...)...)
	if err == nil {
		_, err = fmt.Sscan(out, &r.seconds, &r.interrupted, &r.rankEarly, &r.rankLate, &r.collectorEarly, &r.collectorLate)
	}
	return r, err
}

// samplingCost prints how much longer a compute-bound job takes, from launches
// in turn. Both ranks are busy, so on two cores the collector's time counts too.
func (b *bench) samplingCost() error {
	const pieces = 500
	tools := []tool{{name: "without replay", preload: b.library, env: []string{settings.Replay.Name + "=off"}}, {name: "with replay", preload: b.library}}
	added, taken := make([][]float64, len(tools)), make([][]float64, len(tools))
	for range b.launches {
		plain, err := b.compute(tool{name: "no tool"}, pieces)
		if err != nil {
			return err
		}
		for i, t := range tools {
			sampled, err := b.compute(t, pieces)
			if err != nil {
				return err
			}
			added[i] = append(added[i], 100*(sampled.seconds/plain.seconds-1))
			taken[i] = append(taken[i], 100*(sampled.interrupted-plain.interrupted)/plain.seconds)
		}
	}
	fmt.Printf("Added to a compute-bound job at the default sample rate, in %d rounds of launches\n", b.launches)
	for i, t := range tools {
		fmt.Printf("  %s\n    wall time                   %s\n    interruptions of a rank     %s\n", t.name, summary(added[i]), summary(taken[i]))
	}
	return nil
}

func summary(percents []float64) string {
	mean, standardError := meanAndError(percents)
	return fmt.Sprintf("%.2f%% (standard error %.2f, median %.2f)", mean, standardError, median(percents))
}

// memory prints whether a rank or its collector grows during a run of 10 minutes.
func (b *bench) memory() error {
	const trial, seconds = 1000, 620
	plain, err := b.compute(tool{name: "no tool"}, trial, "talk")
	if err != nil {
		return err
	}
	r, err := b.compute(tool{name: "gprof-mpi", preload: b.library}, int(trial*seconds/plain.seconds), "talk")
	if err != nil {
		return err
	}
	fmt.Printf("Resident MB after %.0f s and after %.0f s\n  added to a rank  %.1f  %.1f\n  the collector   %.1f %.1f\n",
		r.seconds/10, r.seconds, (r.rankEarly-plain.rankLate)/1000, (r.rankLate-plain.rankLate)/1000,
		r.collectorEarly/1000, r.collectorLate/1000)
	return nil
}
