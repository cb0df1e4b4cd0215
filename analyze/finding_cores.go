package analyze

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Sharing cores is worth a word once ranks spend this share of their time waiting for one.
const leastQueuedShare = 0.1

// allowedCPUs adds those that a thread may use to a set. The kernel lists them as a RankSet is written.
func allowedCPUs(set map[int]bool, list string) {
	const most = 1 << 13
	ranges, _ := ParseRanks(list)
	for _, r := range ranges {
		for cpu := r[0]; cpu <= min(r[1], most); cpu++ {
			set[cpu] = true
		}
	}
}

// outnumberCPUs reports whether the ranks of some host are more than the CPUs that their main threads may use.
func outnumberCPUs(job *profile.Job) bool {
	ranks, cpus := map[string]int{}, map[string]map[int]bool{}
	for _, p := range job.Ranks {
		for _, t := range p.Threads {
			if t.Main && t.Usage != nil && t.Usage.AllowedCPUs != "" {
				ranks[p.Node.Host.Name]++
				allowedCPUs(group(cpus, p.Node.Host.Name), t.Usage.AllowedCPUs)
			}
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(ranks)), func(host string) bool { return ranks[host] > len(cpus[host]) })
}

// findOversubscription looks for hosts whose ranks outnumber the CPUs that they may use, and suffer from it.
func findOversubscription(r *Report) []Finding {
	type host struct {
		ranks        []int
		cpus         map[int]bool
		wall, queued float64
	}
	hosts := map[string]*host{}
	for _, rank := range r.Ranks {
		if rank.Place == nil {
			continue
		}
		if hosts[rank.Host] == nil {
			hosts[rank.Host] = &host{cpus: map[int]bool{}}
		}
		h, queued := hosts[rank.Host], 0.0
		for i := range rank.Threads {
			if t := &rank.Threads[i]; t.Main || t.MPICalls > 0 {
				if allowedCPUs(h.cpus, t.AllowedCPUs); t.QueuedSeconds != nil {
					queued = max(queued, *t.QueuedSeconds)
				}
			}
		}
		// The kernel's figure includes MPI_Init. Waiting for a core while waiting for a rank costs nothing.
		lost := *rank.WallSeconds
		if rank.Waiting != nil {
			lost = rank.Waiting.noCore + rank.Waiting.TransferSeconds
		}
		h.ranks, h.wall, h.queued = append(h.ranks, rank.Rank), h.wall+*rank.WallSeconds, h.queued+min(queued, lost)
	}
	f, queued := Finding{Kind: "oversubscribed"}, 0.0
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		h := hosts[name]
		if len(h.cpus) == 0 || len(h.ranks) <= len(h.cpus) || h.queued < leastQueuedShare*h.wall {
			continue
		}
		if f.Ranks, queued = append(f.Ranks, h.ranks...), queued+h.queued; f.Message == "" {
			f.Message = fmt.Sprintf("There are more ranks than cores: %d share %s on %s, so all times are longer than they would be.",
				len(h.ranks), words.Count(len(h.cpus), "CPU"), words.Shorten(name, 32))
		}
	}
	if f.Ranks == nil {
		return nil
	}
	slices.Sort(f.Ranks)
	f.Evidence = []string{fmt.Sprintf("%s lose about %s in all waiting for a core.", capital(words.Ranks(f.Ranks)), words.Seconds(queued))}
	f.Advice, f.SavingSeconds = "Start no more ranks on a host than it has cores, or ask for more cores.", new(queued/float64(len(f.Ranks)))
	return []Finding{f}
}
