package exporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// files writes what was moved to and from each file, and how its time divides. It leaves out those that were only read, and quickly.
func (p *page) files(r *report.Report) {
	const limit = 10
	if r.IO == nil {
		return
	}
	list := slices.DeleteFunc(slices.Clone(r.IO.Files), func(f report.File) bool { return f.Writes == 0 && isTrivial(r, f.Seconds) })
	list = firstOf(list, limit)
	if len(list) == 0 {
		return
	}
	table(p, []string{"<File", "<ranks", "read", "written", "calls", "mean size"}, list, limit, func(f report.File) []string {
		calls, size := f.Reads+f.Writes, ""
		if calls > 0 {
			size = human.Bytes((f.BytesRead + f.BytesWritten) / calls)
		}
		return []string{
			p.fileName(&f, 52), human.Clip(human.List(f.Ranks), 10), human.Bytes(f.BytesRead), human.Bytes(f.BytesWritten), human.Number(calls), size,
		}
	})
	table(p, []string{"<Time on file", "all", "read", "write", "sync", "open", "format"}, list, limit, func(f report.File) []string {
		return []string{
			p.fileName(&f, 52), estimate(f.Seconds, f.IsEstimated()), human.Seconds(f.ReadSeconds), human.Seconds(f.WriteSeconds), human.Seconds(f.SyncSeconds),
			human.Seconds(f.OpenSeconds), estimate(f.FormattingSeconds, true),
		}
	})
	p.moreInJSON(len(r.IO.Files)-len(list), "file")
	p.Paragraph(faint, fmt.Sprintf("All files, in the whole run and summed over ranks: %s read and %s written in %s.",
		human.Bytes(r.IO.BytesRead), human.Bytes(r.IO.BytesWritten), estimate(r.IO.Seconds, r.IO.IsEstimated())))
}

// fileName drops a path's outer folders until it fits beside so many other columns.
func (p *page) fileName(f *report.File, others int) string {
	suffix := ""
	if f.MPIIO {
		suffix = " (MPI-IO)"
	}
	name := f.Path
	for rest := strings.TrimPrefix(f.Path, "/"); p.Clip(name+suffix, others) != human.Plain(name+suffix) && strings.Contains(rest, "/"); {
		_, rest, _ = strings.Cut(rest, "/")
		name = ".../" + rest
	}
	return name + suffix
}
