package profile

import (
	"cmp"
	"slices"
)

// groupIntoJobs sorts the processes of all nodes into jobs.
func groupIntoJobs(nodes []*Node) []*Job {
	processes := latestRecords(nodes)
	// A rank's wrapper or child has its place in the launch too, and must not take it from the rank.
	slices.SortStableFunc(processes, func(a, b *Process) int {
		return cmp.Or(cmp.Compare(min(b.Phase, Initializing), min(a.Phase, Initializing)), a.Started.Compare(b.Started))
	})

	// A launch can run several programs in turn, and a launcher can reuse its
	// identity. The nth process to have a rank belongs to the nth job.
	type world struct {
		launch string
		size   int
	}
	type worldRank struct {
		world
		rank Rank
	}
	var jobs []*Job
	byWorld, taken := map[world][]*Job{}, map[worldRank]int{}
	for _, p := range processes {
		w := world{p.Node.Job, p.Size}
		turn := taken[worldRank{w, p.Rank}]
		taken[worldRank{w, p.Rank}]++
		if turn == len(byWorld[w]) {
			job := &Job{Size: p.Size}
			byWorld[w] = append(byWorld[w], job)
			jobs = append(jobs, job)
		}
		byWorld[w][turn].Ranks = append(byWorld[w][turn].Ranks, p)
	}
	for _, job := range jobs {
		slices.SortFunc(job.Ranks, func(a, b *Process) int { return cmp.Compare(a.Rank, b.Rank) })
	}
	return jobs
}

// latestRecords returns the last record of each process. There are several if a collector was replaced.
func latestRecords(nodes []*Node) []*Process {
	type identity struct {
		host string
		id   uint64
	}
	var processes []*Process
	index := map[identity]int{}
	for _, node := range nodes {
		for _, p := range node.Processes {
			who := identity{node.Host.Name, p.ID}
			if i, seen := index[who]; !seen {
				index[who] = len(processes)
				processes = append(processes, p)
			} else if p.Observed.After(processes[i].Observed) {
				processes[i] = p
			}
		}
	}
	return processes
}
