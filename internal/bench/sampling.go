package main

import (
	"fmt"
	"math"
	"strconv"
)

// computeRun is what testdata/bench_compute.c prints.
type computeRun struct {
	seconds                       float64
	rankEarly, rankLate           float64 // kB
	collectorEarly, collectorLate float64
}

func (b *bench) compute(t tool, pieces int) (r computeRun, err error) {
	program, err := b.build("bench_compute.c")
	if err != nil {
		return r, err
	}
	out, err := b.launch(t, program, strconv.Itoa(pieces))
	if err == nil {
		_, err = fmt.Sscan(out, &r.seconds, &r.rankEarly, &r.rankLate, &r.collectorEarly, &r.collectorLate)
	}
	return r, err
}

// samplingCost prints how much longer a compute-bound job takes, from launches
// in pairs. Both ranks are busy, so on two cores the collector's time counts too.
func (b *bench) samplingCost() error {
	const pieces = 400
	var sum, squares float64
	for range b.launches {
		plain, err := b.compute(tool{name: "no tool"}, pieces)
		if err != nil {
			return err
		}
		sampled, err := b.compute(tool{name: "gprof-mpi", preload: b.library}, pieces)
		if err != nil {
			return err
		}
		added := 100 * (sampled.seconds/plain.seconds - 1)
		sum, squares = sum+added, squares+added*added
	}
	n := float64(b.launches)
	fmt.Printf("Time added to a compute-bound job at the default sample rate: %.2f%% (standard error %.2f, %d pairs)\n",
		sum/n, math.Sqrt((squares-sum*sum/n)/(n-1)/n), b.launches)
	return nil
}

// memory prints whether a rank or its collector grows during a long run.
func (b *bench) memory() error {
	plain, err := b.compute(tool{name: "no tool"}, 100)
	if err != nil {
		return err
	}
	r, err := b.compute(tool{name: "gprof-mpi", preload: b.library}, 7000)
	if err != nil {
		return err
	}
	fmt.Printf("Resident MB after %.0f s and after %.0f s\n  added to a rank  %.1f  %.1f\n  the collector   %.1f %.1f\n",
		r.seconds/10, r.seconds, (r.rankEarly-plain.rankLate)/1000, (r.rankLate-plain.rankLate)/1000,
		r.collectorEarly/1000, r.collectorLate/1000)
	return nil
}
