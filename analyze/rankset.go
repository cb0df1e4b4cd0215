package analyze

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// RankSet is a set of world ranks, as inclusive ranges. Nil stands for all.
type RankSet [][2]int

// ParseRanks reads a list such as "0,4-7".
func ParseRanks(list string) (RankSet, error) { return human.ParseRuns(list) }

func (s RankSet) pick(job *profile.Job) ([]*profile.Process, error) {
	if s == nil {
		return job.Ranks, nil
	}
	for _, r := range s {
		if r[1] >= job.Size {
			return nil, fmt.Errorf("there is no rank %d: the job has %s, numbered from 0", r[1], human.Count(job.Size, "rank"))
		}
	}
	picked := slices.DeleteFunc(slices.Clone(job.Ranks), func(p *profile.Process) bool {
		return !slices.ContainsFunc(s, func(r [2]int) bool { return r[0] <= int(p.Rank) && int(p.Rank) <= r[1] })
	})
	if len(picked) == 0 {
		return nil, fmt.Errorf("none of those ranks was recorded; the result has %s", human.Ranks(ranksOf(job.Ranks, nil)))
	}
	return picked, nil
}

// ranksOf returns the ranks of the processes that pass the test, or of all if that is nil.
func ranksOf(processes []*profile.Process, test func(*profile.Process) bool) []int {
	var ranks []int
	for _, p := range processes {
		if test == nil || test(p) {
			ranks = append(ranks, int(p.Rank))
		}
	}
	return ranks
}
