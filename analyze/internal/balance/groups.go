package balance

import (
	"cmp"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	mostGroups = 8
	// Ranks are alike if they differ by no more than this share of the wall time,
	// in compute time, MPI time and each of the job's first few hotspots.
	alikeWithin, hotspotsCompared = 0.1, 4
)

// feature is something in which ranks can differ.
type feature struct {
	of func(*report.Rank) float64
	// sampleSeconds is the time that one sample stands for, if it is sampled.
	sampleSeconds float64
}

// spread returns by how many times its tolerance the feature varies among ranks.
func (t feature) spread(ranks []*report.Rank, wall float64) float64 {
	least, most := math.Inf(1), 0.0
	for _, r := range ranks {
		least = min(least, t.of(r))
		most = max(most, t.of(r))
	}
	const deviations = 8 // the range of a thousand normal values, and a little more
	return (most - least) / (alikeWithin*wall + deviations*math.Sqrt(most*t.sampleSeconds) + 0.005)
}

// splitPoint sorts ranks by the feature, and returns where to split them so that each side varies least.
func (t feature) splitPoint(ranks []*report.Rank) (best int) {
	type valued struct {
		*report.Rank
		value float64
	}
	list := make([]valued, len(ranks))
	for i, r := range ranks {
		list[i] = valued{r, t.of(r)}
	}
	slices.SortFunc(list, func(a, b valued) int {
		return cmp.Or(cmp.Compare(a.value, b.value), a.Rank.Rank-b.Rank.Rank)
	})
	var all, below, widest float64
	for i, r := range list {
		ranks[i] = r.Rank
		all += r.value
	}
	for i := 1; i < len(ranks); i++ {
		below += list[i-1].value
		n, m := float64(i), float64(len(ranks)-i)
		if gap := (all-below)/m - below/n; best == 0 || n*m*gap*gap > widest {
			best, widest = i, n*m*gap*gap
		}
	}
	return best
}

func featuresOf(r *report.Report) []feature {
	features := []feature{{of: func(r *report.Rank) float64 { return *r.ComputeSeconds }}, {of: func(r *report.Rank) float64 { return *r.MPISeconds }}}
	for _, h := range r.Hotspots[:min(len(r.Hotspots), hotspotsCompared)] {
		features = append(features, feature{func(r *report.Rank) float64 {
			if i := slices.IndexFunc(r.Hotspots, func(s report.Share) bool { return s.Function == h.Function }); i >= 0 {
				return r.Hotspots[i].Seconds
			}
			return 0
		}, 1 / float64(r.Sampling.RateHz)})
	}
	return features
}

// groupsOf takes the ranks that got through init, and keeps splitting the group whose ranks differ most.
func groupsOf(r *report.Report) []report.Group {
	var all []*report.Rank
	for i := range r.Ranks {
		if r.Ranks[i].Place != nil {
			all = append(all, &r.Ranks[i])
		}
	}
	if all == nil {
		return []report.Group{}
	}
	parts, features := [][]*report.Rank{all}, featuresOf(r)
	for len(parts) < mostGroups {
		widest, part, by := 1.0, -1, feature{}
		for i, ranks := range parts {
			for _, t := range features {
				if spread := t.spread(ranks, *r.Job.WallSeconds); spread > widest {
					widest, part, by = spread, i, t
				}
			}
		}
		if part < 0 {
			break
		}
		cut := by.splitPoint(parts[part])
		parts = append(parts, parts[part][cut:])
		parts[part] = parts[part][:cut]
	}
	var groups []report.Group
	for _, ranks := range parts {
		groups = append(groups, describeGroup(ranks))
	}
	slices.SortStableFunc(groups, func(a, b report.Group) int { return cmp.Compare(b.ComputeSeconds, a.ComputeSeconds) })
	return groups
}

func describeGroup(ranks []*report.Rank) (g report.Group) {
	n, functions, calls := float64(len(ranks)), map[string]float64{}, map[string]float64{}
	var waited, traced float64
	for _, r := range ranks {
		g.Ranks = append(g.Ranks, r.Rank)
		g.ComputeSeconds += *r.ComputeSeconds / n
		g.MPISeconds += *r.MPISeconds / n
		if r.Waiting != nil {
			waited, traced = waited+r.Waiting.Seconds, traced+1
		}
		for _, h := range r.Hotspots {
			functions[h.Function] += h.Seconds
		}
		for _, f := range r.Functions {
			calls[f.Name] += f.Seconds
		}
	}
	slices.Sort(g.Ranks)
	if traced == n {
		g.WaitingSeconds = new(waited / n)
	}
	// A stray sample among sleeping ranks says nothing about them.
	if top := stats.TopKeys(functions, 1, cmp.Compare); len(top) > 0 && functions[top[0]] >= 0.05*n*g.ComputeSeconds {
		g.Function = &top[0]
	}
	if top := stats.TopKeys(calls, 1, cmp.Compare); len(top) > 0 {
		g.MPIFunction = &top[0]
	}
	return g
}
