package analyze

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// describer describes one rank after another.
type describer struct {
	*reader
	sums   []rankSum // by function
	called []int
	times  sparse
}

type rankSum struct {
	sum
	called bool
	waited float64
}

func (d *describer) describe(p *profile.Process, w *waiting) report.Rank {
	r := report.Rank{
		Rank: int(p.Rank), Host: p.Node.Host.Name, PID: p.PID, Finalized: p.Phase == profile.Finalized,
		Threads: make([]report.Thread, len(p.Threads)),
	}
	if hasWall(p) {
		r.WallSeconds, r.MPISeconds = new(p.Wall.Seconds()), new(p.MPI.Seconds())
		r.ComputeSeconds = new((p.Wall - p.MPI).Seconds())
	}
	if u := p.Usage; u != nil {
		r.CPUSeconds, r.PeakMemoryBytes = new((u.User + u.System).Seconds()), &u.PeakMemoryBytes
	}

	if off := offCPUOf(p); off != nil {
		r.OffCPUSeconds = new(off.Seconds())
	}
	r.Functions = d.functions(p, w)
	hotspots, byThread := d.hotspots(&r, p), d.byThread(p)
	for i, t := range p.Threads {
		r.Threads[i] = report.Thread{
			TID: t.TID, Main: t.Main, MPICalls: t.MPICalls, MPISeconds: t.MPITime.Seconds(), Functions: byThread[i].list(),
			MPIHelper: t.Helper, Hotspots: hotspots[i],
		}
		setUsage(&r.Threads[i], t.Usage)
		if t.Open != nil {
			r.Threads[i].UnfinishedCall = p.Node.Functions[t.Open.Function].Name
		}
	}
	return r
}

// functions returns a rank's, the longest first.
func (d *describer) functions(p *profile.Process, w *waiting) []report.Function {
	names, rows := p.Node.Functions, d.Calls(p)
	d.sums, d.called = append(d.sums[:0], make([]rankSum, len(names))...), d.called[:0]
	for i := range rows {
		s := &d.sums[rows[i].Function]
		if s.add(p, &rows[i]); !s.called {
			s.called, d.called = true, append(d.called, rows[i].Function)
		}
	}
	for _, wait := range w.of(p) {
		if w.counts(p, wait.Event) {
			d.sums[wait.Event.Function].waited += inMPI(wait)
		}
	}
	slices.SortFunc(d.called, func(a, b int) int {
		return longestFirst(d.sums[a].seconds, d.sums[b].seconds, names[a].Name, names[b].Name)
	})
	list, values := make([]report.Function, len(d.called)), make([]figures, len(d.called))
	for i, function := range d.called {
		s := &d.sums[function]
		if list[i] = (report.Function{Name: names[function].Name, Kind: names[function].Kind, Totals: s.totalsIn(&values[i])}); p.Trace != nil {
			values[i].waiting, list[i].WaitingSeconds = min(s.waited, s.seconds), &values[i].waiting
		}
	}
	return list
}

// byThread returns nil unless several threads called MPI.
func (d *describer) byThread(p *profile.Process) map[int]byFunction {
	calls := func(t profile.Thread) bool { return t.MPICalls > 0 }
	if first := slices.IndexFunc(p.Threads, calls); !slices.ContainsFunc(p.Threads[first+1:], calls) {
		return nil
	}
	byThread, rows := map[int]byFunction{}, d.Calls(p)
	for i := range rows {
		group(byThread, rows[i].Thread).add(p, &rows[i])
	}
	return byThread
}

// hotspots gives a rank the functions in which it spent most time, and returns the same for each thread.
func (d *describer) hotspots(r *report.Rank, p *profile.Process) [][]report.Share {
	byThread := make([][]report.Share, len(p.Threads))
	if p.SampleRate == 0 {
		return byThread
	}
	code, samples := d.codeOf(p.Node), d.Samples(p)
	r.Hotspots = d.hottest(code, samples)
	ofThread := func(a, b profile.Sample) int { return a.Thread - b.Thread }
	if !slices.IsSortedFunc(samples, ofThread) {
		samples = slices.SortedStableFunc(slices.Values(samples), ofThread)
	}
	for rest := samples; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Thread == rest[0].Thread {
			n++
		}
		own := r.Hotspots
		if n < len(samples) {
			own = d.hottest(code, rest[:n])
		}
		if len(own) > 0 {
			byThread[rest[0].Thread] = own
		}
		rest = rest[n:]
	}
	return byThread
}

func (d *describer) hottest(code *nodeCode, samples profile.Samples) []report.Share {
	d.times.reset(len(code.keys))
	for i := range samples {
		if s := &samples[i]; s.Function == profile.None {
			d.times.add(code.named[code.innermost(s.Stack)], s.CPU.Seconds())
		}
	}
	list := make([]report.Share, 0, min(len(d.times.numbers), mostRankHotspots))
	for _, number := range d.times.numbers {
		s, at := report.Share{Function: code.keys[number].function, Seconds: d.times.seconds[number]}, len(list)
		for at > 0 && longestFirst(s.Seconds, list[at-1].Seconds, s.Function, list[at-1].Function) < 0 {
			at--
		}
		if at < mostRankHotspots {
			list = slices.Insert(list[:min(len(list), mostRankHotspots-1)], at, s)
		}
	}
	return list
}

func setUsage(t *report.Thread, u *profile.ThreadUsage) {
	if u == nil {
		return
	}
	t.CPUSeconds, t.AllowedCPUs, t.Migrations = new(u.CPU.Seconds()), u.AllowedCPUs, u.Migrations
	t.VoluntarySwitches, t.InvoluntarySwitches = &u.VoluntarySwitches, &u.InvoluntarySwitches
	t.MinorFaults, t.MajorFaults = &u.MinorFaults, &u.MajorFaults
	if u.Queued != nil {
		t.QueuedSeconds = new(max(u.Queued.Seconds(), 0))
	}
}
