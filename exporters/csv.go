package exporters

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

func writeCSV(w io.Writer, r *analyze.Report, _ Options) error {
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	seconds := func(s float64) string { return strconv.FormatFloat(s, 'f', 9, 64) }
	out := csv.NewWriter(w)
	err := out.Write(strings.Fields("rank host function calls seconds min_seconds max_seconds bytes_sent bytes_received untimed_calls"))
	for _, rank := range r.Ranks {
		for i, f := range slices.Concat(rank.Functions, gpuRows(rank.GPU)) {
			if err != nil {
				return err
			}
			total := seconds(f.Seconds)
			if i >= len(rank.Functions) && f.MaxSeconds == nil { // nothing on the GPU was timed
				total = ""
			}
			err = out.Write([]string{
				strconv.Itoa(rank.Rank), human.Cell(rank.Host), human.Cell(f.Name), count(f.Calls), total,
				measured(f.MinSeconds, seconds, ""), measured(f.MaxSeconds, seconds, ""),
				measured(f.BytesSent, count, ""), measured(f.BytesReceived, count, ""), count(f.UntimedCalls),
			})
		}
		// A file travels without the notes, so it must say itself that it is incomplete.
		if err == nil && r.MPI.Incomplete {
			err = out.Write([]string{strconv.Itoa(rank.Rank), human.Cell(rank.Host), "[calls not seen]", "", "", "", "", "", "", ""})
		}
	}
	out.Flush()
	return out.Error()
}

// measured formats a value that may not have been measured.
func measured[T any](value *T, format func(T) string, otherwise string) string {
	if value == nil {
		return otherwise
	}
	return format(*value)
}
