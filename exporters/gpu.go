package exporters

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

func busyShare(d report.GPUDevice) string {
	return measured(d.BusyShare, func(share float64) string {
		return map[bool]string{true: "~"}[d.Estimated] + human.Percent(share)
	}, "n/a")
}

// gpu writes kernels and copies as one table, the longest first.
func (p *page) gpu(r *analyze.Report, limit int) {
	g := r.GPU
	if g == nil {
		return
	}
	type row struct {
		name string
		report.GPUWork
		bytes, rate string
	}
	var rows []row
	for _, k := range g.Kernels {
		rows = append(rows, row{human.Shorten(k.Name, 30), k.GPUWork, "", ""})
	}
	for _, c := range g.Copies {
		rate := measured(c.BytesPerSecond, func(rate float64) string { return human.Bytes(uint64(min(rate, 1e19))) + "/s" }, "n/a")
		at := slices.IndexFunc(rows, func(r row) bool { return r.Seconds == nil || c.Seconds != nil && *r.Seconds < *c.Seconds })
		if at < 0 {
			at = len(rows)
		}
		rows = slices.Insert(rows, at, row{"copy " + c.Direction, c.GPUWork, human.Bytes(c.Bytes), rate})
	}
	p.show([]string{"<GPU kernel or copy", "time", "calls", "each", "bytes", "rate"}, len(rows), limit, func(i int) []string {
		r := &rows[i]
		each := measured(r.Seconds, func(s float64) string { return human.Seconds(s / float64(r.Calls-r.UntimedCalls)) }, "n/a")
		return []string{r.name, measured(r.Seconds, human.Seconds, "n/a"), human.Number(r.Calls), each, r.bytes, r.rate}
	})
	text := fmt.Sprintf("Ranks wait %s in all for %s", human.Seconds(g.BlockedSeconds), human.Count(len(g.Devices), "GPU"))
	if known := slices.DeleteFunc(slices.Clone(g.Devices), func(d report.GPUDevice) bool { return d.BusyShare == nil }); len(known) > 0 {
		slices.SortFunc(known, func(a, b report.GPUDevice) int { return int(1e6 * (*a.BusyShare - *b.BusyShare)) })
		if text += ", busy for " + busyShare(known[0]); busyShare(known[0]) != busyShare(known[len(known)-1]) {
			text += " to " + busyShare(known[len(known)-1])
		}
		text += " of the run"
	}
	p.line(normal, text+".")
}

// gpuRanks says which rank ran where, and how its time splits.
func (p *page) gpuRanks(r *analyze.Report) {
	if r.GPU == nil {
		return
	}
	devices, numbers := r.GPU.Devices, map[int]string{}
	for i, d := range devices {
		for _, rank := range d.Ranks {
			numbers[rank] += "," + strconv.Itoa(i+1)
		}
	}
	p.show([]string{"GPU", "<host", "<name", "<bus", "busy", "<ranks"}, len(devices), mostRanks, func(i int) []string {
		d := devices[i]
		return []string{strconv.Itoa(i + 1), clip(d.Host, 16), clip(d.Name, 24), d.PCIBusID, busyShare(d), clip(human.List(d.Ranks), 14)}
	})
	ranks := slices.DeleteFunc(slices.Clone(r.Ranks), func(r report.Rank) bool { return r.GPU == nil })
	heading := []string{"Rank", "<GPU", "kernels", "copies", "<|", "waits for GPU", "MPI", "rest of host"}
	p.show(heading, len(ranks), mostRanks, func(i int) []string {
		rank, g := &ranks[i], ranks[i].GPU
		return []string{
			strconv.Itoa(rank.Rank), clip((numbers[rank.Rank] + " ")[1:], 12), human.Seconds(g.KernelSeconds), human.Seconds(g.CopySeconds), "|",
			human.Seconds(g.BlockedSeconds), measured(rank.MPISeconds, human.Seconds, "n/a"),
			measured(rank.ComputeSeconds, func(s float64) string { return human.Seconds(max(s-g.BlockedSeconds, 0)) }, "n/a"),
		}
	})
}

// gpuStrip draws a rank's GPU under its timeline, with so many bins to a column.
func gpuStrip(t *report.Timeline, step int) (strip []byte) {
	var owed float64 // so that a steady mixture shows as one
	for column := range slices.Chunk(t.GPUSeconds, step) {
		var busy float64
		for _, seconds := range column {
			busy += seconds
		}
		length := float64(len(column)) * t.BinSeconds
		if owed += busy; busy > 0 && owed > length/2 {
			strip, owed = append(strip, 'G'), owed-length
		} else {
			strip = append(strip, ' ')
		}
	}
	return strip
}

// gpuRows returns a rank's kernels and copies as rows of the CSV report.
func gpuRows(g *report.GPUActivity) (rows []report.Function) {
	if g == nil {
		return nil
	}
	add := func(name string, w report.GPUWork, bytes *uint64) {
		f := report.Function{Name: name}
		f.UntimedCalls = w.UntimedCalls
		if f.Calls, f.MinSeconds, f.MaxSeconds, f.BytesSent = w.Calls, w.MinSeconds, w.MaxSeconds, bytes; w.Seconds != nil {
			f.Seconds = *w.Seconds
		}
		rows = append(rows, f)
	}
	for _, k := range g.Kernels {
		add(gpuKernelRow+k.Name, k.GPUWork, nil)
	}
	for _, c := range g.Copies {
		add(gpuCopyRow+c.Direction, c.GPUWork, &c.Bytes)
	}
	return rows
}

const gpuKernelRow, gpuCopyRow = "[GPU kernel] ", "[GPU copy] "
