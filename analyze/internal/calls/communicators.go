package calls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// communicator is a communicator, put together from its members' records.
type communicator struct {
	profile.Comm // as its lowest recorded rank saw it
	number       int
	groups       [2][]*int
	calls        ByFunction
	recorded     int
}

// incomplete reports whether some member has merged its calls with those of other freed communicators.
func (j *communicator) incomplete() bool {
	return j.Merged || j.Freed && j.recorded < j.Size+j.RemoteSize
}

func (j *communicator) addMember(c profile.Comm, rank *int) {
	if j.Name == "" {
		j.Name = c.Name
	}
	j.recorded++
	j.Freed = j.Freed || c.Freed
	j.Merged = j.Merged || c.Merged
	if group := j.groups[c.Side^j.Side]; c.LocalRank < len(group) {
		group[c.LocalRank] = rank
	}
}

// communicatorsOf lists those that some ranks of a job belong to, given their calls on each.
func communicatorsOf(job *profile.Job, ranks []*profile.Process, shown map[uint64]ByFunction) []report.Communicator {
	// A rank that never uses its MPI_COMM_SELF has no need to see it.
	for _, p := range ranks {
		for _, c := range p.Comms {
			if c.Name != "MPI_COMM_SELF" {
				stats.InnerMap(shown, c.ID)
			}
		}
	}
	merges := slices.ContainsFunc(job.Ranks, (*profile.Process).HasMergedComms)
	if merges {
		stats.InnerMap(shown, profile.MergedComms)
	}
	all := map[uint64]*communicator{}
	for _, p := range job.Ranks {
		rank := new(int(p.Rank))
		for _, c := range p.Comms {
			if shown[c.ID] == nil {
				continue
			}
			stats.Cached(all, c.ID, func() *communicator {
				return &communicator{Comm: c, number: len(all), groups: [2][]*int{make([]*int, c.Size), make([]*int, c.RemoteSize)}}
			}).addMember(c, rank)
		}
	}
	var chosen []*communicator
	for id, calls := range shown {
		all[id].calls = calls
		if merges && all[id].incomplete() {
			shown[profile.MergedComms].Merge(calls)
		} else {
			chosen = append(chosen, all[id])
		}
	}
	slices.SortFunc(chosen, func(a, b *communicator) int { return cmp.Compare(a.number, b.number) })

	list, unnamed := make([]report.Communicator, len(chosen)), map[string]int{}
	for i, j := range chosen {
		list[i] = j.describe(unnamed)
	}
	slices.SortStableFunc(list, func(a, b report.Communicator) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return list
}

// describe names a communicator that has no name after the call that made it.
func (j *communicator) describe(unnamed map[string]int) report.Communicator {
	c := report.Communicator{
		ID: fmt.Sprintf("%016x", j.ID), Name: j.Name, Origin: j.Origin,
		Members: j.groups[0], RemoteMembers: j.groups[1], Functions: j.calls.List(),
	}
	if j.Parent != 0 {
		c.Parent = fmt.Sprintf("%016x", j.Parent)
	}
	if j.ID == profile.MergedComms {
		c.Name = "(freed communicators)"
	} else if c.Name == "" {
		unnamed[j.Origin]++
		c.Name = fmt.Sprintf("%s #%d", cmp.Or(j.Origin, "communicator"), unnamed[j.Origin])
	}
	for _, f := range c.Functions {
		c.Seconds += f.Seconds
	}
	return c
}
