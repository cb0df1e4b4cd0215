package web

import (
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// addRanks gives every rank a row of its own, in a job of any size.
func (g *gatherer) addRanks() {
	hosts := map[string]int{}
	for i, h := range g.report.Hosts {
		hosts[h.Name] = i
	}
	g.Ranks, g.Counters = columns{}, columns{}
	for i := range g.report.Ranks {
		r := &g.report.Ranks[i]
		waiting, transfer, caused := math.NaN(), math.NaN(), math.NaN()
		if r.Waiting != nil {
			waiting, transfer, caused = r.Waiting.Seconds, r.Waiting.TransferSeconds, r.Waiting.CausedSeconds
		}
		for name, x := range map[string]float64{
			"rank": float64(r.Rank), "host": float64(hosts[r.Host]), "place": orUnknown(r.Place),
			"compute": orUnknown(r.ComputeSeconds), "mpi": orUnknown(r.MPISeconds), "memory": orUnknown(r.PeakMemoryBytes),
			"waiting": waiting, "transfer": transfer, "caused": caused,
		} {
			g.Ranks.add(name, x)
		}
		for event, count := range r.Counters {
			if g.Counters[event] == nil {
				g.Counters[event] = slices.Repeat(column{math.NaN()}, len(g.report.Ranks))
			}
			g.Counters[event][i] = float64(count)
		}
	}
}

func (g *gatherer) addTimeline() {
	g.Timeline = g.newTable(g.timeline, 1, []string{"bin", "step"}, "compute", "waiting", "transfer", "mpi", "gpu")
	// A sample of the waits tells how long they are in all, but not when they were.
	split := g.report.Waiting != nil && !g.report.Waiting.Estimated
	for i := range g.report.Ranks {
		r := &g.report.Ranks[i]
		t := r.Timeline
		if t == nil {
			continue
		}
		// A thousandth of a step is less than a pixel, and whole numbers take little room.
		g.BinSeconds = t.BinSeconds
		part := func(seconds float64) float64 { return math.Round(1000 * seconds / t.BinSeconds) }
		for step, inMPI := range t.MPISeconds {
			v := values{part(t.ComputeSeconds[step]), 0, 0, part(inMPI)}
			if split && t.WaitingSeconds != nil {
				v[1], v[2], v[3] = part(t.WaitingSeconds[step]), part(inMPI-t.WaitingSeconds[step]), 0
			}
			if t.GPUSeconds != nil {
				v[4] = part(t.GPUSeconds[step])
			}
			g.Timeline.add(key{int32(r.Rank), int32(step)}, v)
		}
	}
}

// Threads are matched across ranks by number: 0 for the main one, and the program's others from 1.
const (
	helperThread  = -1 // any that MPI started
	unknownThread = -2
)

// threadNumbers returns a function from an index of a rank's threads to that thread's number.
func threadNumbers(r *report.Rank) func(int) int32 {
	numbers, next := make([]int32, len(r.Threads)), int32(1)
	for i, t := range r.Threads {
		switch {
		case t.MPIHelper:
			numbers[i] = helperThread
		case !t.Main:
			numbers[i], next = next, next+1
		}
	}
	return func(i int) int32 {
		if i < 0 {
			return unknownThread
		}
		return numbers[i]
	}
}

// threads lists the threads of as many ranks as fit.
type threads struct {
	Numbers    columns  `json:"numbers"`
	Allowed    []string `json:"allowed"`
	Unfinished []string `json:"unfinished"`
	// All holds every number in use, on any rank.
	All []int32 `json:"all"`
}

func (g *gatherer) addThreads() {
	all := &g.Threads
	*all = threads{Numbers: columns{"rank": {}}, All: []int32{}}
	for i := range g.report.Ranks {
		r := &g.report.Ranks[i]
		number, fits := threadNumbers(r), g.apart[int32(r.Rank)] || len(all.Allowed)+len(r.Threads) <= g.threads
		for j, t := range r.Threads {
			if at, found := slices.BinarySearch(all.All, number(j)); !found {
				all.All = slices.Insert(all.All, at, number(j))
			}
			if !fits {
				g.LeftOut["threads"]++
				continue
			}
			all.Allowed, all.Unfinished = append(all.Allowed, t.AllowedCPUs), append(all.Unfinished, t.UnfinishedCall)
			calls, inMPI := float64(t.MPICalls), t.MPISeconds
			if g.report.Unseen != nil {
				calls, inMPI = math.NaN(), math.NaN()
			}
			for name, x := range map[string]float64{
				"rank": float64(r.Rank), "thread": float64(number(j)), "calls": calls, "mpi": inMPI,
				"cpu": orUnknown(t.CPUSeconds), "queued": orUnknown(t.QueuedSeconds), "migrations": orUnknown(t.Migrations),
				"voluntary": orUnknown(t.VoluntarySwitches), "involuntary": orUnknown(t.InvoluntarySwitches),
				"minor": orUnknown(t.MinorFaults), "major": orUnknown(t.MajorFaults),
			} {
				all.Numbers.add(name, x)
			}
		}
	}
}
