package analyze

import (
	"slices"
	"sort"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// balance compares the ranks that got through init. With U a rank's time outside
// MPI and T the longest wall time, load balance is avg U / max U, and
// communication efficiency is max U / T.
func balance(ranks []*profile.Process) (*report.Efficiency, *report.Spread) {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(p *profile.Process) bool { return p.Phase < profile.Running })
	if len(ranks) == 0 {
		return nil, nil
	}
	s := &report.Spread{
		ComputeSeconds: rangeOf(ranks, func(p *profile.Process) time.Duration { return p.Wall - p.MPI }),
		MPISeconds:     rangeOf(ranks, func(p *profile.Process) time.Duration { return p.MPI }),
	}
	u := s.ComputeSeconds
	if u.Max == 0 {
		return nil, s
	}
	t := rangeOf(ranks, func(p *profile.Process) time.Duration { return p.Wall }).Max
	e := &report.Efficiency{LoadBalance: u.Mean / u.Max, Communication: u.Max / t}
	e.Parallel = e.LoadBalance * e.Communication
	return e, s
}

func rangeOf(ranks []*profile.Process, value func(*profile.Process) time.Duration) report.Range {
	values := make([]float64, len(ranks))
	var total float64
	for i, p := range ranks {
		values[i] = value(p).Seconds()
		total += values[i]
	}
	r := report.Range{Min: slices.Min(values), Max: slices.Max(values)}
	r.MinRank, r.MaxRank = int(ranks[slices.Index(values, r.Min)].Rank), int(ranks[slices.Index(values, r.Max)].Rank)
	r.Mean = min(total/float64(len(values)), r.Max) // rounding must not put it above
	r.Median = medianOf(values)
	return r
}

// medianOf sorts the values. It returns 0 if there are none.
func medianOf(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// order holds the compute times of the ranks that got through init, rising.
type order struct {
	seconds []float64
	median  float64
}

func orderOf(job *profile.Job) (o order) {
	for _, p := range job.Ranks {
		if p.Phase >= profile.Running {
			o.seconds = append(o.seconds, (p.Wall - p.MPI).Seconds())
		}
	}
	o.median = medianOf(o.seconds)
	return o
}

// of returns a rank's place, which equals share, and its distance from the median.
func (o order) of(p *profile.Process) (place *int, fromMedian *float64) {
	if p.Phase < profile.Running {
		return nil, nil
	}
	own := (p.Wall - p.MPI).Seconds()
	return new(1 + len(o.seconds) - sort.Search(len(o.seconds), func(i int) bool { return o.seconds[i] > own })), new(own - o.median)
}
