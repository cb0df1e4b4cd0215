package diff

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// coreWaits splits the time that a run's MPI threads waited for a core. What the job's own
// threads account for is a property of the run. The rest is a disturbance, and so noise.
type coreWaits struct {
	// worstContention is the MPI thread that lost most to the job's own threads.
	worstContention contention
	// disturbed is the wall time that other processes may have cost, or nil if the kernel does not say.
	disturbed *float64
}

// contention is an MPI thread and the job's threads that are confined to its CPUs.
type contention struct {
	rankThread
	// lost is the time that it waited for the others, and share that as a part of the wall time.
	lost, share float64
	// perCPU counts the program's threads, busy or not, for each CPU. othersCPU is the CPU time of all but itself.
	perCPU, othersCPU float64
	// competitor is the busiest of the others. One that makes no MPI call is suspected first, and then one of its own rank.
	competitor rankThread
}

// rankThread is a thread with its rank.
type rankThread struct {
	rank   *report.Rank
	thread *report.Thread
}

// demand is the share of its rank's wall time in which a thread ran or wanted to.
func (p rankThread) demand() float64 {
	wall := orZero(p.rank.WallSeconds)
	if wall <= 0 {
		return 0
	}
	return min((orZero(p.thread.CPUSeconds)+orZero(p.thread.QueuedSeconds))/wall, 1)
}

func coreWaitsOf(r *analyze.Report) coreWaits {
	hosts, sets := map[string][]rankThread{}, map[string]cpuset.Set{}
	for i := range r.Ranks {
		rank := &r.Ranks[i]
		for j := range rank.Threads {
			t := &rank.Threads[j]
			hosts[rank.Host] = append(hosts[rank.Host], rankThread{rank, t})
			if sets[t.AllowedCPUs] == nil {
				sets[t.AllowedCPUs] = cpuset.Set{}.Add(t.AllowedCPUs)
			}
		}
	}
	var c coreWaits
	var lostToOtherProcesses []float64
	for i := range r.Ranks {
		rank := &r.Ranks[i]
		t := mpiThread(rank)
		if t == nil || t.QueuedSeconds == nil || orZero(rank.WallSeconds) <= 0 {
			continue
		}
		contention := contentionOf(rankThread{rank, t}, hosts[rank.Host], sets)
		if c.worstContention.thread == nil || contention.share > c.worstContention.share {
			c.worstContention = contention
		}
		lostToOtherProcesses = append(lostToOtherProcesses, max(*t.QueuedSeconds-contention.lost, 0))
	}
	if lostToOtherProcesses != nil {
		// A delay on one rank holds up its partner, so two add up. Over many ranks they overlap.
		slices.Sort(lostToOtherProcesses)
		sum := 0.0
		for _, seconds := range lostToOtherProcesses[max(len(lostToOtherProcesses)-2, 0):] {
			sum += seconds
		}
		c.disturbed = new(min(sum, orZero(r.Job.WallSeconds)))
	}
	return c
}

func contentionOf(self rankThread, host []rankThread, sets map[string]cpuset.Set) contention {
	c := contention{rankThread: self}
	cpus := sets[self.thread.AllowedCPUs]
	if len(cpus) == 0 {
		return c
	}
	var demand, best float64
	for _, p := range host {
		if p.thread.AllowedCPUs != self.thread.AllowedCPUs && !sets[p.thread.AllowedCPUs].Within(cpus) {
			continue
		}
		demand += p.demand()
		if !p.thread.MPIHelper {
			c.perCPU += 1 / float64(len(cpus))
		}
		if p == self {
			continue
		}
		c.othersCPU += orZero(p.thread.CPUSeconds)
		score := p.demand()
		if p.thread.MPICalls == 0 {
			score *= 2
		}
		if p.rank == self.rank {
			score *= 1.5
		}
		if score > best {
			c.competitor, best = p, score
		}
	}
	if n, wall := float64(len(cpus)), *self.rank.WallSeconds; demand > n {
		// On one CPU it waits whenever another runs. On several it bears its part of the shortage.
		c.share = min(*self.thread.QueuedSeconds, self.demand()*c.othersCPU/n) / wall
		if n > 1 {
			c.share = min(c.share, self.demand()*(1-n/demand))
		}
		c.lost = c.share * wall
	}
	return c
}

// lostShareOfCore is the lost time as a share of the time in which the job had the core, so other processes do not change it.
func (c contention) lostShareOfCore() float64 {
	if c.share == 0 {
		return 0
	}
	return c.lost / (c.lost + orZero(c.thread.CPUSeconds))
}
