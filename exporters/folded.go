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
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// writeFolded writes a line for each stack: its frames from the outermost on, and its microseconds.
func writeFolded(w io.Writer, r *analyze.Report, _ Options) error {
	if r.Detail == nil {
		return analyze.ErrNoDetail
	}
	if r.Sampling == nil {
		return errors.New("the job was run without sampling, so it has no stacks; run it again without --no-sample")
	}
	// A time.Duration would overflow within a day of 131,072 ranks.
	type total struct{ micros, nanos int64 }
	times := map[string]*total{}
	var line []byte
	add := func(s *analyze.Stack, spent time.Duration) {
		line = line[:0]
		for _, place := range slices.Backward(s.Places) {
			for _, f := range slices.Backward(place.Frames) {
				line = append(append(line, ';'), strings.ReplaceAll(human.Plain(f.Function), ";", ":")...)
			}
		}
		t := times[string(line[1:])]
		if t == nil {
			t = new(total)
			times[string(line[1:])] = t
		}
		t.micros += spent.Microseconds()
		t.nanos += int64(spent % time.Microsecond)
	}
	for s := range r.NodeStacks() {
		if s.CPU > 0 {
			add(s, s.CPU)
		}
	}
	for s := range r.BlockedStacks() {
		add(&s.Stack, s.Time)
	}
	for _, stack := range slices.Sorted(maps.Keys(times)) {
		if _, err := fmt.Fprintln(w, stack, times[stack].micros+times[stack].nanos/1000); err != nil {
			return err
		}
	}
	return nil
}
