package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// callCost prints the time that each tool adds to a call. Launches are
// interleaved and the least is kept, since noise only ever adds time.
func (b *bench) callCost(peers []tool) error {
	program, err := b.build("bench_loops.c")
	if err != nil {
		return err
	}
	bare, err := b.build("bench_bare.c", "-shared", "-fPIC")
	if err != nil {
		return err
	}
	tools := append([]tool{{name: "no tool"}, {name: "bare", preload: bare}, {name: "gprof-mpi", preload: b.library}}, peers...)
	var loops []string
	times := make([]map[string][]float64, len(tools))
	for i := range times {
		times[i] = map[string][]float64{}
	}
	for range b.launches {
		for i, t := range tools {
			out, err := b.launch(t, program)
			if err != nil {
				return err
			}
			for line := range strings.Lines(out) {
				var loop string
				var nanos float64
				if _, err := fmt.Sscanf(line, "loop %s %f", &loop, &nanos); err != nil {
					continue // a peer's banner
				}
				if times[i][loop] = append(times[i][loop], nanos); !slices.Contains(loops, loop) {
					loops = append(loops, loop)
				}
			}
		}
	}

	fmt.Printf("Nanoseconds a call, and what each tool adds: the least of %d launches of 100 batches\n", b.launches)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, t := range tools {
		fmt.Fprint(w, "\t", t.name)
	}
	for _, loop := range loops {
		base := slices.Min(times[0][loop])
		fmt.Fprintf(w, "\t\n%s\t%.0f", loop, base)
		for _, t := range times[1:] {
			fmt.Fprintf(w, "\t%+.0f", slices.Min(t[loop])-base)
		}
	}
	fmt.Fprintln(w, "\t")
	return w.Flush()
}
