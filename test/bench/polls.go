package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// pollError prints how far the time of a loop's polls is from what timing each of them gives. Both are taken as
// a multiple of the time that the stand-in for MPI_Iprobe measured in the same launch.
func (b *bench) pollError() error {
	probe, err := b.build("timing/slow_probe.c", "-shared", "-fPIC")
	if err != nil {
		return err
	}
	program, err := b.build("timing/poll_loops.c", probe)
	if err != nil {
		return err
	}
	var loops []string
	ratios, untimed := map[[2]string][]float64{}, map[string][]float64{}
	for round := range b.launches {
		for _, timed := range []string{"all", "some"} {
			result := filepath.Join(b.dir, fmt.Sprint("polls-", timed, round))
			out, err := execute(b.dir, []string{settings.TimePolls.Name + "=" + timed}, b.executable, "run", "-o", result, "--", b.mpirun, "-n", "1", program, "1000000")
			if err != nil {
				return err
			}
			r, err := b.readReport(result)
			if err != nil {
				return err
			}
			loops = nil
			for line := range strings.Lines(out) {
				var loop string
				var calls, seconds float64
				if _, err := fmt.Sscan(line, &loop, &calls, &seconds); err != nil {
					return fmt.Errorf("%s printed %q", program, line)
				}
				loops = append(loops, loop)
				for _, site := range r.MPI.CallSites {
					if site.Caller == nil || *site.Caller != loop {
						continue
					}
					key := [2]string{loop, timed}
					ratios[key] = append(ratios[key], site.Seconds/seconds)
					if timed == "some" {
						untimed[loop] = append(untimed[loop], 100*float64(site.UntimedCalls)/calls)
					}
				}
			}
		}
	}
	fmt.Printf("The time of a million polls, against timing them all: medians of %d launches\n", b.launches)
	for _, loop := range loops {
		if len(untimed[loop]) == 0 {
			return fmt.Errorf("no report has the polls of %s", loop)
		}
		all, some := median(ratios[[2]string{loop, "all"}]), median(ratios[[2]string{loop, "some"}])
		fmt.Printf("  %-20s %+5.1f%%, with %2.0f%% untimed\n", loop, 100*(some/all-1), median(untimed[loop]))
	}
	return nil
}
