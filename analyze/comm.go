package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// joined is a communicator, put together from its members' records.
type joined struct {
	profile.Comm // as its lowest recorded rank saw it
	number       int
	groups       [2][]*int
	calls        byFunction
}

func (j *joined) seat(c profile.Comm, rank profile.Rank) {
	if j.Name == "" {
		j.Name = c.Name
	}
	if group := j.groups[c.Side^j.Side]; c.LocalRank < len(group) {
		group[c.LocalRank] = new(int(rank))
	}
}

func communicatorsOf(job *profile.Job, ranks []*profile.Process) []Communicator {
	all := map[uint64]*joined{}
	for _, p := range job.Ranks {
		for _, c := range p.Comms {
			if all[c.ID] == nil {
				all[c.ID] = &joined{Comm: c, number: len(all), groups: [2][]*int{make([]*int, c.Size), make([]*int, c.RemoteSize)}}
			}
			all[c.ID].seat(c, p.Rank)
		}
	}
	// A rank that never uses its MPI_COMM_SELF has no need to see it.
	shown := map[uint64]byFunction{}
	for _, p := range ranks {
		for _, c := range p.Comms {
			if c.Name != "MPI_COMM_SELF" {
				group(shown, c.ID)
			}
		}
	}
	for p, c := range eachCall(ranks) {
		if c.Comm >= 0 {
			group(shown, p.Comms[c.Comm].ID).add(p, c)
		}
	}
	var chosen []*joined
	for id, calls := range shown {
		all[id].calls = calls
		chosen = append(chosen, all[id])
	}
	slices.SortFunc(chosen, func(a, b *joined) int { return cmp.Compare(a.number, b.number) })

	list, unnamed := make([]Communicator, len(chosen)), map[string]int{}
	for i, j := range chosen {
		list[i] = j.describe(unnamed)
	}
	slices.SortStableFunc(list, func(a, b Communicator) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return list
}

// describe names a communicator that has no name after the call that made it.
func (j *joined) describe(unnamed map[string]int) Communicator {
	c := Communicator{
		ID: fmt.Sprintf("%016x", j.ID), Name: j.Name, Origin: j.Origin,
		Members: j.groups[0], RemoteMembers: j.groups[1], Functions: j.calls.list(),
	}
	if j.Parent != 0 {
		c.Parent = fmt.Sprintf("%016x", j.Parent)
	}
	if c.Name == "" {
		unnamed[j.Origin]++
		c.Name = fmt.Sprintf("%s #%d", cmp.Or(j.Origin, "communicator"), unnamed[j.Origin])
	}
	for _, f := range c.Functions {
		c.Seconds += f.Seconds
	}
	return c
}
