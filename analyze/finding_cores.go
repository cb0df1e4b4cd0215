package analyze

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Sharing cores is worth a word once ranks spend this share of their time waiting for one.
const leastQueuedShare = 0.1

// cpuSet is the CPUs that some threads may use.
type cpuSet struct {
	cpus cpuset.Set
	// last spares the work for unbound threads, which all have the same long list.
	last string
}

func (s *cpuSet) add(list string) {
	if s.cpus == nil {
		s.cpus = cpuset.Set{}
	}
	if list != s.last {
		s.last = list
		s.cpus.Add(list)
	}
}

// outnumberCPUs reports whether the ranks of some host are more than the CPUs that their main threads may use.
func outnumberCPUs(job *profile.Job) bool {
	ranks, sets := map[string]int{}, map[string]cpuSet{}
	for _, p := range job.Ranks {
		for _, t := range p.Threads {
			if t.Main && t.Usage != nil && t.Usage.AllowedCPUs != "" {
				set := sets[p.Node.Host.Name]
				set.add(t.Usage.AllowedCPUs)
				ranks[p.Node.Host.Name], sets[p.Node.Host.Name] = ranks[p.Node.Host.Name]+1, set
			}
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(ranks)), func(host string) bool { return ranks[host] > len(sets[host].cpus) })
}

// findOversubscription looks for hosts whose ranks outnumber the CPUs that they may use, and suffer from it.
func findOversubscription(r *Report) []report.Finding {
	type host struct {
		ranks []int
		cpuSet
		wall, queued float64
	}
	hosts := map[string]*host{}
	for index, rank := range r.Ranks {
		if rank.Place == nil {
			continue
		}
		if hosts[rank.Host] == nil {
			hosts[rank.Host] = &host{}
		}
		h, queued := hosts[rank.Host], 0.0
		for i := range rank.Threads {
			if t := &rank.Threads[i]; t.Main || t.MPICalls > 0 {
				if h.add(t.AllowedCPUs); t.QueuedSeconds != nil {
					queued = max(queued, *t.QueuedSeconds)
				}
			}
		}
		// The kernel's figure includes MPI_Init. Waiting for a core while waiting for a rank costs nothing.
		lost := *rank.WallSeconds
		if rank.Waiting != nil {
			lost = r.waiting.secondsWithoutCore(r.processes[index]) + rank.Waiting.TransferSeconds
		}
		h.ranks, h.wall, h.queued = append(h.ranks, rank.Rank), h.wall+*rank.WallSeconds, h.queued+min(queued, lost)
	}
	f, queued := report.Finding{Kind: "oversubscribed"}, 0.0
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		h := hosts[name]
		if len(h.cpus) == 0 || len(h.ranks) <= len(h.cpus) || h.queued < leastQueuedShare*h.wall {
			continue
		}
		if f.Ranks, queued = append(f.Ranks, h.ranks...), queued+h.queued; f.Message == "" {
			f.Message = fmt.Sprintf("There are more ranks than cores: %d share %s on %s, so all times are longer than they would be.",
				len(h.ranks), human.Count(len(h.cpus), "CPU"), human.Shorten(name, 32))
		}
	}
	if f.Ranks == nil {
		return nil
	}
	slices.Sort(f.Ranks)
	f.Evidence = []string{fmt.Sprintf("%s lose about %s in all waiting for a core.", capital(human.Ranks(f.Ranks)), human.Seconds(queued))}
	f.Advice, f.SavingSeconds = "Start no more ranks on a host than it has cores, or ask for more cores.", new(queued/float64(len(f.Ranks)))
	return []report.Finding{f}
}
