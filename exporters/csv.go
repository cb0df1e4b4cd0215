package exporters

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

func writeCSV(w io.Writer, r *analyze.Report, _ Options) error {
	out := csv.NewWriter(w)
	// The writer keeps its first error, which is returned at the end.
	_ = out.Write(strings.Fields("rank host function calls seconds min_seconds max_seconds bytes_sent bytes_received untimed_calls"))
	for _, rank := range r.Ranks {
		var rows [][]string
		for _, f := range rank.Functions {
			rows = append(rows, []string{
				human.Cell(f.Name), decimal(f.Calls), nineDecimals(f.Seconds), optional(f.MinSeconds, nineDecimals), optional(f.MaxSeconds, nineDecimals),
				optional(f.BytesSent, decimal), optional(f.BytesReceived, decimal), decimal(f.UntimedCalls),
			})
		}
		for _, s := range sections() {
			if s.csvRows != nil {
				rows = append(rows, s.csvRows(&rank)...)
			}
		}
		// A file travels without the notes, so it must say itself that it is incomplete.
		if r.MPI.Incomplete {
			rows = append(rows, []string{"[calls not seen]", "", "", "", "", "", "", ""})
		}
		for _, row := range rows {
			_ = out.Write(append([]string{strconv.Itoa(rank.Rank), human.Cell(rank.Host)}, row...))
		}
	}
	out.Flush()
	return out.Error()
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }

// nineDecimals writes seconds to the nanosecond.
func nineDecimals(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 9, 64) }
