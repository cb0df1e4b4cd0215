package analyze

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// balance compares the ranks that got through init. With U a rank's time outside
// MPI and T the longest wall time, load balance is avg U / max U, and
// communication efficiency is max U / T.
func balance(ranks []*profile.Process) (*Efficiency, *Spread) {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(p *profile.Process) bool { return p.Phase < profile.Running })
	if len(ranks) == 0 {
		return nil, nil
	}
	s := &Spread{
		ComputeSeconds: rangeOf(ranks, func(p *profile.Process) time.Duration { return p.Wall - p.MPI }),
		MPISeconds:     rangeOf(ranks, func(p *profile.Process) time.Duration { return p.MPI }),
	}
	u := s.ComputeSeconds
	if u.Max == 0 {
		return nil, s
	}
	t := rangeOf(ranks, func(p *profile.Process) time.Duration { return p.Wall }).Max
	e := &Efficiency{LoadBalance: u.Mean / u.Max, Communication: u.Max / t}
	e.Parallel = e.LoadBalance * e.Communication
	return e, s
}

func rangeOf(ranks []*profile.Process, value func(*profile.Process) time.Duration) Range {
	values := make([]float64, len(ranks))
	var total float64
	for i, p := range ranks {
		values[i] = value(p).Seconds()
		total += values[i]
	}
	r := Range{Min: slices.Min(values), Max: slices.Max(values)}
	r.MinRank, r.MaxRank = int(ranks[slices.Index(values, r.Min)].Rank), int(ranks[slices.Index(values, r.Max)].Rank)
	r.Mean = min(total/float64(len(values)), r.Max) // rounding must not put it above
	slices.Sort(values)
	r.Median = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	return r
}
