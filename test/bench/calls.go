package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// callCost prints the time that each tool adds to a call. Launches are interleaved, and
// each batch is compared with one beside it that bypasses the tool.
func (b *bench) callCost(peers []tool) error {
	program, err := b.build("bench/loops.c")
	if err != nil {
		return err
	}
	bare, err := b.build("bench/bare.c", "-shared", "-fPIC")
	if err != nil {
		return err
	}
	const ours = 2
	tools := append([]tool{{name: "no tool"}, {name: "bare", preload: bare}, {name: "gprof-mpi", preload: b.library},
		{name: "with --check", preload: b.library, env: []string{settings.Check.Name + "=on"}},
		{name: "THREAD_MULTIPLE", preload: b.library, env: []string{"OMPI_MPI_THREAD_LEVEL=3"}},
	}, peers...)
	var loops []string
	times := make([]map[string][]pair, len(tools))
	for i := range times {
		times[i] = map[string][]pair{}
	}
	for range b.launches {
		for i, t := range tools {
			out, err := b.launch(t, program)
			if err != nil {
				return err
			}
			for line := range strings.Lines(out) {
				var loop string
				var plain, nanos float64
				if _, err := fmt.Sscanf(line, "loop %s %f %f", &loop, &plain, &nanos); err != nil {
					continue // a peer's banner
				}
				times[i][loop] = append(times[i][loop], pair{plain, nanos})
				if !slices.Contains(loops, loop) {
					loops = append(loops, loop)
				}
			}
		}
	}

	fmt.Printf("Nanoseconds a call, and what each tool adds: medians of %d launches of 30 pairs of batches,\n"+
		"over the tenth of the pairs in which the host was quietest / over all\n", b.launches)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, t := range tools {
		fmt.Fprint(w, "\t", t.name)
	}
	if len(peers) > 0 {
		fmt.Fprint(w, "\tours ÷ ", peers[0].name)
	}
	added := func(p pair) float64 { return p.tool - p.plain }
	for _, loop := range loops {
		quiet, all := medians(times[0][loop], func(p pair) float64 { return p.plain })
		fmt.Fprintf(w, "\t\n%s\t%.0f / %.0f", loop, quiet, all)
		for _, t := range times[1:] {
			quiet, all = medians(t[loop], added)
			fmt.Fprintf(w, "\t%+.0f / %+.0f", quiet, all)
		}
		if len(peers) > 0 {
			quiet, all = medians(times[ours][loop], added)
			peerQuiet, peerAll := medians(times[len(tools)-len(peers)][loop], added)
			fmt.Fprintf(w, "\t%.2f / %.2f", quiet/peerQuiet, all/peerAll)
		}
	}
	fmt.Fprintln(w, "\t")
	return w.Flush()
}

// pair is the nanoseconds that a call took in two batches in a row.
type pair struct{ plain, tool float64 }

// medians returns that of the fastest tenth of the pairs, and that of all.
func medians(pairs []pair, value func(pair) float64) (quiet, all float64) {
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.plain+a.tool, b.plain+b.tool) })
	values := make([]float64, len(pairs))
	for i, p := range pairs {
		values[i] = value(p)
	}
	return median(values[:len(values)/10+1]), median(values)
}
