package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// startup prints how much longer a job takes that only starts and ends, from launches in turn.
func (b *bench) startup(peers []tool) error {
	program, err := b.build("bench/empty.c")
	if err != nil {
		return err
	}
	names := []string{"no tool", "gprof-mpi run"}
	preloads := append([]tool{{name: "gprof-mpi preloaded", preload: b.library}}, peers...)
	for _, t := range preloads {
		names = append(names, t.name)
	}
	millis := make([][]float64, len(names))
	for round := range 3 * b.launches {
		job := func(preload string) []string {
			return []string{b.mpirun, "-n", "2", "env", "LD_PRELOAD=" + preload, program}
		}
		result := filepath.Join(b.dir, fmt.Sprint("empty-", round))
		commands := [][]string{job(""), {b.executable, "run", "-o", result, "--", b.mpirun, "-n", "2", "env", program}}
		for _, t := range preloads {
			commands = append(commands, job(t.preload))
		}
		for i, command := range commands {
			start := time.Now()
			if _, err := execute(b.dir, nil, command...); err != nil {
				return err
			}
			millis[i] = append(millis[i], 1000*time.Since(start).Seconds())
		}
	}
	plain := median(millis[0])
	fmt.Printf("Milliseconds for an empty job of 2 ranks: medians of %d launches\n  %-20s %4.0f\n", len(millis[0]), names[0], plain)
	for i, name := range names[1:] {
		fmt.Printf("  %-20s %+4.0f\n", name, median(millis[i+1])-plain)
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
