package openmp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// loss is what the regions of some ranks lose in one way.
type loss struct {
	ranks       []int
	onRank      map[int]float64
	byConstruct map[construct]float64
	// total is its sum, and wall that of those ranks' times.
	total, wall float64
}

// lossOf leaves out the ranks whose threads lacked cores: a thread that has lost its core seems to have more work.
func lossOf(scope *source.Scope, lost func(*profile.ParallelRegion) float64) loss {
	l, known := loss{onRank: map[int]float64{}, byConstruct: map[construct]float64{}}, regionNames{}
	for _, p := range scope.Ranks {
		if p.OpenMP == nil || scope.Narrowed {
			continue
		}
		// The calls of a nested region overlap, one for each thread of the team around it.
		lostIn := func(region *profile.ParallelRegion) float64 {
			if region.Nested {
				return lost(region) / float64(threadsOf(p))
			}
			return lost(region)
		}
		var seconds float64
		for i := range p.OpenMP.Regions {
			seconds += lostIn(&p.OpenMP.Regions[i])
		}
		if !findings.IsNotable(seconds, p) || findings.LackedCores(p, seconds) {
			continue
		}
		l.ranks, l.onRank[int(p.Rank)] = append(l.ranks, int(p.Rank)), seconds
		l.total, l.wall = l.total+seconds, l.wall+p.Wall.Seconds()
		for i := range p.OpenMP.Regions {
			l.byConstruct[known.of(p.Node, &p.OpenMP.Regions[i]).construct] += lostIn(&p.OpenMP.Regions[i])
		}
	}
	return l
}

// finding takes a message with places for the share of the time and the ranks.
func (l *loss) finding(r *report.Report, scope *source.Scope, kind, message, advice string) []report.Finding {
	const mostNamed = 3
	if l.ranks == nil {
		return nil
	}
	f := report.Finding{Kind: kind, Ranks: l.ranks, Advice: advice}
	byPlace := func(a, b construct) int {
		return cmp.Or(cmp.Compare(a.function, b.function), cmp.Compare(a.file, b.file), a.line-b.line)
	}
	for i, c := range stats.TopKeys(l.byConstruct, mostNamed, byPlace) {
		place, seconds := new(c.describe()).Place(), l.byConstruct[c]
		if i == 0 {
			f.Message = fmt.Sprintf(message+", %s of that in %s.", human.Percent(min(l.total/l.wall, 1)), human.Ranks(l.ranks), human.Percent(seconds/l.total), place)
		}
		at := slices.IndexFunc(r.OpenMP.Regions, func(region report.ParallelRegion) bool { return region.Place() == place && region.Nested == c.nested })
		if region := &r.OpenMP.Regions[at]; i == 0 || seconds >= l.total/10 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("The region in %s loses %s. It takes %s in %s, with %s.",
				place, human.Seconds(seconds), human.Seconds(region.Seconds), human.Count(region.Calls, "call"), human.Count(region.Threads, "thread")))
		}
	}
	f.SavingSeconds = findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return l.onRank[rank.Rank] })
	return []report.Finding{f}
}

func findImbalance(r *report.Report, scope *source.Scope) []report.Finding {
	uneven, overhead := lossOf(scope, imbalanceOf), lossOf(scope, overheadOf)
	return slices.Concat(
		uneven.finding(r, scope, "thread-imbalance", "Uneven work among the threads costs %s of the time on %s",
			"Divide the work between the barriers evenly: try schedule(dynamic) or schedule(guided), share what one thread does alone, or add nowait."),
		overhead.finding(r, scope, "openmp-overhead", "OpenMP's runtime costs %s of the time on %s",
			"Give the threads more to do at a time: join small regions into one, use fewer barriers, and use larger chunks or tasks."))
}

// usableThreads returns how many of a rank's threads could run at once, on its CPUs and its share of the host's.
func usableThreads(rank *report.Rank, hosts map[string]*report.Host) int {
	var set view.CPUSet
	for i := range rank.Threads {
		set.Add(rank.Threads[i].AllowedCPUs)
	}
	threads := rank.OpenMP.Threads
	if len(set.CPUs) > 0 {
		threads = min(threads, len(set.CPUs))
	}
	if h := hosts[rank.Host]; h.LogicalCPUs > 0 {
		threads = min(threads, h.LogicalCPUs/h.Ranks)
	}
	return threads
}

// findSerialSections looks at the computing alone. A program that hardly uses its threads has not meant to.
func findSerialSections(r *report.Report, scope *source.Scope) []report.Finding {
	const leastParallelShare = 0.01
	hosts := map[string]*report.Host{}
	for i := range r.Hosts {
		hosts[r.Hosts[i].Name] = &r.Hosts[i]
	}
	f, saved, functions := report.Finding{Kind: "serial-section"}, map[int]float64{}, map[string]float64{}
	var serial, wall float64
	for i, p := range scope.Ranks {
		rank := &r.Ranks[i]
		o := rank.OpenMP
		if o == nil || scope.Narrowed || o.ParallelSeconds < leastParallelShare*p.Wall.Seconds() {
			continue
		}
		seconds := o.SerialSeconds - notComputing(p, rank)
		saving := seconds * (1 - 1/float64(max(usableThreads(rank, hosts), 1)))
		if !findings.IsNotable(saving, p) {
			continue
		}
		f.Ranks, saved[rank.Rank] = append(f.Ranks, rank.Rank), saving
		serial, wall = serial+seconds, wall+p.Wall.Seconds()
		for _, share := range o.SerialFunctions {
			functions[share.Function] += share.Seconds
		}
	}
	if f.Ranks == nil {
		return nil
	}
	f.Message = fmt.Sprintf("For %s of the time on %s one thread computes while the others idle", human.Percent(min(serial/wall, 1)), human.Ranks(f.Ranks))
	f.Evidence = []string{fmt.Sprintf("That is %s outside MPI and outside all parallel regions, and more threads will not shorten it.", human.Seconds(serial))}
	var named []string
	for i, share := range stats.TopShares(functions, 3) {
		if i == 0 {
			f.Message += fmt.Sprintf(", %s of that in %s", human.Percent(min(share.Seconds/serial, 1)), share.Function)
			f.Message += serialCaller(scope.View.Original[profile.Rank(f.Ranks[0])], share.Function)
		}
		named = append(named, share.Function+" "+human.Seconds(share.Seconds))
	}
	if len(named) > 1 {
		f.Evidence = append(f.Evidence, "By the samples: "+strings.Join(named, ", ")+".")
	}
	f.Message += "."
	f.Advice = "Run this part in parallel too, or use more ranks with fewer threads each."
	f.SavingSeconds = findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return saved[rank.Rank] })
	return []report.Finding{f}
}

// serialCaller returns ", called from solve" if most of a function's serial time has one caller, and else "". A helper may also run in parallel.
func serialCaller(p *profile.Process, function string) string {
	byCaller, own, all := map[string]float64{}, frames.NewOwnFrames(p.Node), 0.0
	for _, s := range new(profile.Reader).Samples(p) {
		if !s.Serial || own.Of(s.Stack).Function != function {
			continue
		}
		all += s.CPU.Seconds()
		steps, _ := frames.StepsOf(p.Node, p.Node.Stacks, s.Stack)
		for _, step := range slices.Backward(steps[:frames.OwnStep(steps)]) {
			if step.Standing == frames.Own && step.Function != function {
				byCaller[step.Function] += s.CPU.Seconds()
				break
			}
		}
	}
	if top := stats.TopShares(byCaller, 1); len(top) > 0 && top[0].Seconds > all*2/3 {
		return ", called from " + top[0].Function
	}
	return ""
}

// notComputing returns the most of a rank's serial time that can have gone to other states.
func notComputing(p *profile.Process, rank *report.Rank) (seconds float64) {
	var mostInTeams time.Duration
	for i, t := range p.Threads {
		if spent := rank.Threads[i].Time; spent != nil && t.Life.OpensRegions() && t.Life.In(profile.Team) > mostInTeams {
			mostInTeams = t.Life.In(profile.Team)
			inMPIOrRegions := t.Life.In(profile.MPIIO) + t.Life.In(profile.CollectiveIO) + t.Life.Contention()
			seconds = spent.IO + spent.Lock + spent.Sleep + spent.Other - inMPIOrRegions.Seconds()
		}
	}
	// That may have lain in regions, or outside the wall time.
	var sampled float64
	for _, share := range rank.OpenMP.SerialFunctions {
		sampled += share.Seconds
	}
	return max(min(seconds, rank.OpenMP.SerialSeconds-sampled), 0)
}
