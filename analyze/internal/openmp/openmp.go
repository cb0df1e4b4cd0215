// Package openmp adds up the parallel regions, and the time between them. docs/internals/states.md gives the method.
package openmp

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the OpenMP of the report and its ranks, which is of the whole run in any view, and the efficiency of the threads.
// It follows the source of the other efficiencies.
var Source = source.Source{NewSums: newSums, Figures: describeEfficiency, Findings: []source.Finder{findImbalance, findSerialSections}, Notes: notes}

const mostSerialFunctions = 10

type sums struct {
	scope   *source.Scope
	regions *regionSums
	serial  map[string]float64
}

func newSums(scope *source.Scope) source.Sums {
	return &sums{scope, newRegionSums(), map[string]float64{}}
}

func (s *sums) Add(rank source.Rank) {
	p := s.scope.View.Original[rank.Process.Rank]
	if p.OpenMP == nil {
		return
	}
	o := &report.RankOpenMP{Threads: threadsOf(p), ParallelSeconds: p.OpenMP.Parallel.Seconds(), SerialFunctions: []report.Share{}}
	for i := range p.OpenMP.Regions {
		region := &p.OpenMP.Regions[i]
		s.regions.add(p.Node, region)
		if !region.Nested {
			o.ImbalanceSeconds += imbalanceOf(region)
			o.OverheadSeconds += overheadOf(region)
		}
	}
	if o.Threads > 1 && !p.UnseenOpenMP {
		o.SerialSeconds = max(p.Wall-p.OpenMP.Parallel-(p.MPI-p.OpenMP.MPI), 0).Seconds()
		functions := serialFunctions(p, rank.Tables)
		o.SerialFunctions = stats.TopShares(functions, mostSerialFunctions)
		stats.AddAll(s.serial, functions)
	}
	rank.Report.OpenMP = o
}

// threadsOf returns the size of a process's largest team that is not nested.
func threadsOf(p *profile.Process) (threads int) {
	for _, region := range p.OpenMP.Regions {
		if !region.Nested {
			threads = max(threads, region.Threads)
		}
	}
	return max(threads, 1)
}

// serialFunctions returns the CPU time outside parallel regions by the user's own function.
func serialFunctions(p *profile.Process, tables *view.Reader) map[string]float64 {
	own, seconds := tables.FunctionsOf(p.Node).Own, map[string]float64{}
	for _, s := range tables.Samples(p) {
		if t := &p.Threads[s.Thread]; s.Serial && (t.Leads() || t.Life != nil && t.Life.OpensRegions()) {
			seconds[cmp.Or(own.Of(s.Stack).Function, frames.UnknownCode)] += s.CPU.Seconds()
		}
	}
	return seconds
}

func (s *sums) Merge(next source.Sums) {
	s.regions.merge(next.(*sums).regions)
	stats.AddAll(s.serial, next.(*sums).serial)
}

func (s *sums) Describe(r *report.Report) {
	if !slices.ContainsFunc(r.Ranks, func(rank report.Rank) bool { return rank.OpenMP != nil }) {
		return
	}
	r.OpenMP = &report.OpenMP{Regions: s.regions.list(), SerialFunctions: stats.TopShares(s.serial, mostSerialFunctions)}
	for i := range r.Ranks {
		if o := r.Ranks[i].OpenMP; o != nil {
			r.OpenMP.Threads, r.OpenMP.SerialSeconds = max(r.OpenMP.Threads, o.Threads), r.OpenMP.SerialSeconds+o.SerialSeconds
		}
	}
}

// describeEfficiency follows POP's multiplicative model: the threads' efficiency is the share of their time outside MPI in which they work.
func describeEfficiency(r *report.Report, scope *source.Scope) {
	if r.OpenMP == nil || r.OpenMP.Threads < 2 || r.Efficiency == nil || scope.Narrowed || slices.ContainsFunc(scope.Ranks, hasUnseenRegions) {
		return
	}
	var worked, available float64
	for i, p := range scope.Ranks {
		outside, o := (p.Wall - p.MPI).Seconds(), r.Ranks[i].OpenMP
		if o == nil || o.Threads < 2 {
			worked, available = worked+outside, available+outside
			continue
		}
		serial := min(o.SerialSeconds, outside)
		worked += serial + (outside-serial)*workingThreads(p.OpenMP.Regions)
		available += outside * float64(o.Threads)
	}
	if available > 0 {
		threads := min(worked/available, 1)
		r.Efficiency.Threads, r.Efficiency.Hybrid = &threads, new(threads*r.Efficiency.Parallel)
	}
}

// workingThreads returns how many threads work in the mean, while a team of several is in a region and outside MPI.
func workingThreads(regions []profile.ParallelRegion) float64 {
	var worked, outside float64
	for _, region := range regions {
		if !region.Nested && region.Threads > 1 && region.Time > 0 {
			teamSize := region.Spent.Seconds() / region.Time.Seconds()
			worked += max(teamSize*region.Mean.Seconds()-region.InRuntime.Seconds(), 0)
			outside += max(region.Time-region.MPI, 0).Seconds()
		}
	}
	return worked / max(outside, 1e-12)
}

func hasUnseenRegions(p *profile.Process) bool { return p.UnseenOpenMP }

func notes(_ *report.Report, scope *source.Scope) (list source.Notes) {
	list.AddFor(scope.Ranks, "folded-parallel-regions", func(p *profile.Process) bool {
		return p.OpenMP != nil && slices.ContainsFunc(p.OpenMP.Regions, func(r profile.ParallelRegion) bool { return r.Stack < 0 && r.Body < 0 })
	}, "On %s, parallel regions were too many, so some count as "+otherRegions+". Totals are exact.")
	list.AddFor(scope.Ranks, report.UnseenOpenMP, hasUnseenRegions,
		"On %s, the OpenMP runtime did not tell of all parallel regions. Those are not listed, and only their spinning counts as waiting for threads. "+
			"It serves one tool at a time: unset OMP_TOOL and OMP_TOOL_LIBRARIES. It serves none after a hard omp_pause_resource.")
	return list
}
