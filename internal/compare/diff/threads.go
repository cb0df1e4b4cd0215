package diff

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/report"
)

var roles = []Role{MPIThread, MainThread, OtherThreads, MPIHelpers}

// mpiThread returns the thread in that role, or nil for a rank without threads.
func mpiThread(rank *report.Rank) (best *report.Thread) {
	for i := range rank.Threads {
		if t := &rank.Threads[i]; best == nil || t.MPICalls > best.MPICalls || t.MPICalls == best.MPICalls && t.Main {
			best = t
		}
	}
	return best
}

func compareThreads(a, b *side) []Threads {
	list := []Threads{}
	for _, ranks := range join(a.Ranks, b.Ranks, func(r *report.Rank) int { return r.Rank }) {
		x, y := usageByRole(ranks[0]), usageByRole(ranks[1])
		for _, role := range roles {
			if x[role] != nil || y[role] != nil {
				list = append(list, Threads{cmp.Or(ranks[0], ranks[1]).Rank, role, x[role], y[role]})
			}
		}
	}
	slices.SortStableFunc(list, func(x, y Threads) int { return cmp.Compare(x.Rank, y.Rank) })
	return list
}

func usageByRole(rank *report.Rank) map[Role]*Usage {
	if rank == nil {
		return nil
	}
	usage := map[Role]*Usage{}
	caller := mpiThread(rank)
	for i := range rank.Threads {
		t := &rank.Threads[i]
		role := OtherThreads
		switch {
		case t == caller:
			role = MPIThread
		case t.Main:
			role = MainThread
		case t.MPIHelper:
			role = MPIHelpers
		}
		if usage[role] == nil {
			usage[role] = &Usage{}
		}
		usage[role].add(t)
	}
	return usage
}

func (u *Usage) add(t *report.Thread) {
	u.Threads++
	u.Main = u.Main || t.Main
	u.MPICalls += t.MPICalls
	u.MPISeconds += t.MPISeconds
	if t.AllowedCPUs != "" {
		u.AllowedCPUs = new(cpuset.Set{}.Add(orZero(u.AllowedCPUs)).Add(t.AllowedCPUs).String())
	}
	accumulate(&u.CPUSeconds, t.CPUSeconds)
	accumulate(&u.QueuedSeconds, t.QueuedSeconds)
	accumulate(&u.VoluntarySwitches, t.VoluntarySwitches)
	accumulate(&u.InvoluntarySwitches, t.InvoluntarySwitches)
	accumulate(&u.Migrations, t.Migrations)
	accumulate(&u.MinorFaults, t.MinorFaults)
	accumulate(&u.MajorFaults, t.MajorFaults)
}

// accumulate leaves a sum nil until one of its parts is measured.
func accumulate[T uint64 | float64](sum **T, part *T) {
	if part != nil {
		*sum = new(orZero(*sum) + *part)
	}
}
