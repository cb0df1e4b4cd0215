package page

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// Threads are matched across ranks by number: 0 for the main one, and the program's others from 1.
const (
	helperThread  = -1 // any that MPI started
	unknownThread = -2
)

// threadNumbers returns a function from an index of a rank's threads to that thread's number.
func threadNumbers(r *report.Rank) func(int) int32 {
	byIndex, next := make([]int32, len(r.Threads)), int32(1)
	for i, t := range r.Threads {
		switch {
		case t.MPIHelper:
			byIndex[i] = helperThread
		case !t.Main:
			byIndex[i] = next
			next++
		}
	}
	return func(i int) int32 {
		if i < 0 {
			return unknownThread
		}
		return byIndex[i]
	}
}

// threads lists the threads of as many ranks as fit.
type threads struct {
	Numbers    Columns[threadRow] `json:"numbers"`
	Allowed    []string           `json:"allowed"`
	Unfinished []string           `json:"unfinished"`
	// All holds every number in use, on any rank.
	All []int32 `json:"all"`
}

type threadRow struct {
	Rank, Thread                                            int
	MPI, CPU, Queued                                        *float64
	Calls, Migrations, Voluntary, Involuntary, Minor, Major *uint64
}

func (g *gatherer) addThreads() {
	const maxThreads = 50_000
	all := &g.Threads
	for i := range g.report.Ranks {
		r := &g.report.Ranks[i]
		number := threadNumbers(r)
		fits := g.unpooled[int32(r.Rank)] || len(all.Numbers)+len(r.Threads) <= maxThreads
		for j, t := range r.Threads {
			if at, found := slices.BinarySearch(all.All, number(j)); !found {
				all.All = slices.Insert(all.All, at, number(j))
			}
			if !fits {
				g.LeftOut["threads"]++
				continue
			}
			row := threadRow{
				Rank: r.Rank, Thread: int(number(j)), CPU: t.CPUSeconds, Queued: t.QueuedSeconds, Migrations: t.Migrations,
				Voluntary: t.VoluntarySwitches, Involuntary: t.InvoluntarySwitches, Minor: t.MinorFaults, Major: t.MajorFaults,
			}
			if g.report.Unseen == nil {
				row.Calls, row.MPI = new(t.MPICalls), new(t.MPISeconds)
			}
			all.Numbers = append(all.Numbers, row)
			all.Allowed = append(all.Allowed, t.AllowedCPUs)
			all.Unfinished = append(all.Unfinished, t.UnfinishedCall)
		}
	}
}
