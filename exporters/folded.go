package exporters

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

// writeFolded writes a line for each stack: its frames from the outermost on, and its microseconds.
func writeFolded(w io.Writer, r *analyze.Report, _ Options) error {
	if r.Sampling == nil {
		return errors.New("the job was run without sampling, so it has no stacks; run it again without --no-sample")
	}
	times := map[string]time.Duration{}
	var names []string
	for s := range r.Stacks() {
		if s.CPU+s.OffCPU == 0 {
			continue
		}
		names = names[:0]
		for _, place := range s.Places {
			for _, f := range place.Frames {
				names = append(names, strings.ReplaceAll(words.Plain(f.Function), ";", ":"))
			}
		}
		slices.Reverse(names)
		times[strings.Join(names, ";")] += s.CPU + s.OffCPU
	}
	for _, stack := range slices.Sorted(maps.Keys(times)) {
		if _, err := fmt.Fprintln(w, stack, times[stack].Microseconds()); err != nil {
			return err
		}
	}
	return nil
}
