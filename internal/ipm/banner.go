package ipm

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
)

const (
	ruleWidth  = 67
	dateLayout = "Mon Jan 02 15:04:05 2006"
)

// banner leaves errors to its writer, which keeps the first.
type banner struct {
	*job
	Settings
	out *bufio.Writer
}

// WriteBanner writes the banner.
func WriteBanner(w io.Writer, r *analyze.Report, s Settings) error {
	j, err := jobOf(r)
	if err != nil {
		return err
	}
	b := &banner{j, s, bufio.NewWriter(w)}
	b.heading()
	b.table(nil)
	// Our own lines come last, so that IPM's stay where scripts look for them.
	b.counts()
	b.line("#")
	b.line("# producer  : gprof-mpi %s, in the layout of IPM", version.String())
	for _, r := range b.remarks() {
		b.line("# %-10s: %s", r.label, human.Plain(r.text))
	}
	b.end()
	if len(j.regions) > 1 {
		for _, r := range j.regions {
			b.region(r)
		}
	}
	return b.out.Flush()
}

func (b *banner) line(format string, args ...any) { fmt.Fprintf(b.out, format+"\n", args...) }

func (b *banner) rule(title string) { b.line("%s%s", title, strings.Repeat("#", ruleWidth-len(title))) }

func (b *banner) end() {
	b.line("#")
	b.rule("")
}

func (b *banner) heading() {
	var wall, longest, mpi, parallel, onFiles, memory, gigaflop float64
	for _, t := range b.tasks {
		wall += t.whole.wall
		longest = max(longest, t.whole.wall)
		mpi += t.whole.mpi
		parallel, onFiles = parallel+t.modules.parallel, onFiles+t.modules.io.seconds
		memory, gigaflop = memory+t.gigabytes(), gigaflop+t.gigaflop()
	}
	b.rule("##IPMv" + layoutVersion)
	b.line("#")
	b.line("# command   : %-26s", human.Command(b.Job.Command...))
	b.line("# start     : %-26s host      : %-16s", b.Job.StartedAt.In(b.zone).Format(dateLayout), human.Plain(b.tasks[0].Node.Host.Name))
	b.line("# stop      : %-26s wallclock : %s", b.Job.AsOf.In(b.zone).Format(dateLayout), twoDecimals(longest))
	b.line("# mpi_tasks : %-26s %%comm     : %s", fmt.Sprintf("%d on %d nodes", b.Job.Ranks, b.Job.Nodes), twoDecimals(100*mpi/wall))
	if b.hasOpenMP {
		b.line("# omp_thrds : %-26d %%omp      : %s", b.threads, twoDecimals(100*parallel/wall))
	}
	if b.hasIO {
		b.line("# files     : %-26s %%i/o      : %s", "", twoDecimals(100*onFiles/wall))
	}
	b.line("# mem [GB]  : %-26s gflop/sec : %s", twoDecimals(memory), twoDecimals(gigaflop/longest))
	b.line("#")
}

func twoDecimals(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return "n/a"
	}
	return fmt.Sprintf("%.2f", x)
}

// spread returns the total, mean, least and greatest of at least one value.
func spread[T float64 | uint64](values []T) (total, mean, least, most T) {
	for _, v := range values {
		total += v
	}
	return total, total / T(len(values)), slices.Min(values), slices.Max(values)
}

func (b *banner) figures(label string, values []float64) {
	total, mean, least, most := spread(values)
	b.line("# %-10s:    %10s   %10s   %10s   %10s ", label, twoDecimals(total), twoDecimals(mean), twoDecimals(least), twoDecimals(most))
}

func (b *banner) integers(label string, values []uint64) {
	total, mean, least, most := spread(values)
	b.line("# %-9s :    %10d   %10d   %10d   %10d", label, total, mean, least, most)
}

// shares writes the ranks' times as percentages of their wall times.
func (b *banner) shares(label string, seconds, walls []float64) {
	var shares []float64
	for i, wall := range walls {
		if wall > 0 {
			shares = append(shares, 100*seconds[i]/wall)
		}
	}
	if shares == nil {
		shares = []float64{unknown}
	}
	_, mean, least, most := spread(shares)
	b.line("#   %-8s:    %10s   %10s   %10s   %10s ", label, "", twoDecimals(mean), twoDecimals(least), twoDecimals(most))
}

// table describes each rank's time in a region, or with nil in the whole run. A rank that was never in it spent no time there.
func (b *banner) table(r *region) {
	var walls, mpis, memories []float64
	var calls []uint64
	times, counts := map[string]float64{}, map[string]uint64{}
	for _, t := range b.tasks {
		b.loadRows(t)
		p, all := cmp.Or(t.parts[r], &part{}), uint64(0)
		if r == nil {
			p = &t.whole
			for name, sum := range t.modules.functions {
				times[name] += sum.seconds
				counts[name] += sum.calls
			}
		}
		for _, row := range p.rows {
			all += row.Calls
			if b.Banner == Full {
				name := t.Node.Functions[row.Function].Name
				times[name] += row.Time.Seconds()
				counts[name] += row.Calls
			}
		}
		walls = append(walls, p.wall)
		mpis = append(mpis, p.mpi)
		calls = append(calls, all)
		memories = append(memories, t.gigabytes())
	}
	withOpenMP, withIO := r == nil && b.hasOpenMP, r == nil && b.hasIO
	parallel := perTask(b.job, func(t *task) float64 { return t.modules.parallel })
	onFiles := perTask(b.job, func(t *task) float64 { return t.modules.io.seconds })
	b.line("# %-10s:    %10s   %10s   %10s   %10s", "", "[total]", "<avg>", "min", "max")
	b.figures("wallclock", walls)
	b.figures("MPI", mpis)
	if withOpenMP {
		b.figures("OMP", parallel)
		b.figures("OMP idle", perTask(b.job, func(t *task) float64 { return t.modules.idle / float64(b.threads) }))
	}
	if withIO {
		b.figures("I/O", onFiles)
	}
	b.line("# %%wall     :")
	b.shares("MPI", mpis, walls)
	if withOpenMP {
		b.shares("OMP", parallel, walls)
	}
	if withIO {
		b.shares("I/O", onFiles, walls)
	}
	b.line("# #calls    :")
	b.integers("  MPI", calls)
	if withIO {
		b.integers("  I/O", perTask(b.job, func(t *task) uint64 { return t.modules.io.calls }))
		b.figures("I/O [GB]", perTask(b.job, func(t *task) float64 { return float64(t.modules.ioBytes) / (1 << 30) }))
	}
	b.figures("mem [GB]", memories)
	if b.Banner == Full {
		b.functions(times, counts, walls)
	}
}

func (b *banner) functions(times map[string]float64, counts map[string]uint64, walls []float64) {
	wall, _, _, _ := spread(walls)
	if b.Unseen != nil { // a function's unseen calls are missing from its share
		wall = unknown
	}
	b.line("#")
	b.line("# %-20s    %10s     %10s     %10s", "", "[time]", "[count]", "<%wall>")
	for _, name := range slices.SortedFunc(maps.Keys(times), func(a, b string) int {
		return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b))
	}) {
		b.line("# %-20s    %10.2f     %10d     %10s", human.Plain(name), times[name], counts[name], twoDecimals(100*times[name]/wall))
	}
}

func (b *banner) counts() {
	if b.events != nil {
		b.line("#")
	}
	for _, e := range b.events {
		if e.problem != "" {
			b.line("# %-9s : n/a (%s)", human.Plain(e.name), human.Plain(e.problem))
			continue
		}
		counts := make([]uint64, len(b.tasks))
		for i, t := range b.tasks {
			counts[i], _ = t.count(e.name)
		}
		b.integers(human.Plain(e.name), counts)
	}
}

func (b *banner) region(r *region) {
	b.rule("")
	b.line("# region    :'%s'", human.Plain(r.name))
	if r != b.regions[0] {
		path := ""
		for at := r; at != nil; at = at.parent {
			path = fmt.Sprintf(" -> '%s'%s", human.Plain(at.name), path)
		}
		b.line("# nesting   :'ipm_main'%s  ", path)
	}
	b.table(r)
	b.end()
	if b.nested {
		for _, child := range r.children {
			b.region(child)
		}
	}
}
