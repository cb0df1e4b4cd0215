package states

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/frames"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// allocator matches the functions by which a program gets memory and gives it back.
var allocator = regexp.MustCompile(`^(__libc_|__|_int_)?(malloc|calloc|realloc|c?free|(posix_)?memalign|aligned_alloc|s?brk|mmap(64)?|munmap|mremap|madvise)$|^operator (new|delete)`)

// memoryCost is the CPU time of page faults and allocation.
type memoryCost struct {
	faults, allocation float64
	byFunction         map[string]float64 // the user's own
	onRank             map[int]float64    // on its thread with most
}

func newMemoryCost() *memoryCost {
	return &memoryCost{byFunction: map[string]float64{}, onRank: map[int]float64{}}
}

func stacksInAllocator(node *profile.Node) []bool {
	atLocation := make([]bool, len(node.Locations))
	for i := range node.Locations {
		atLocation[i] = slices.ContainsFunc(node.Locations[i].Frames, func(f profile.Frame) bool { return allocator.MatchString(f.Function) })
	}
	within := make([]bool, len(node.Stacks))
	for i, s := range node.Stacks {
		within[i] = atLocation[s.Location] || s.Caller >= 0 && within[s.Caller]
	}
	return within
}

func (c *memoryCost) add(p *profile.Process, tables *view.Reader, inAllocator []bool) {
	own, byThread := tables.FunctionsOf(p.Node).Own, make([]float64, len(p.Threads))
	for _, s := range tables.Samples(p) {
		seconds := s.CPU.Seconds()
		switch {
		case s.Function != profile.None:
			continue
		case s.State == profile.Faulting:
			c.faults += seconds
		case s.Stack >= 0 && inAllocator[s.Stack]:
			c.allocation += seconds
		default:
			continue
		}
		byThread[s.Thread] += seconds
		c.byFunction[cmp.Or(own.Of(s.Stack).Function, frames.UnknownCode)] += seconds
	}
	c.onRank[int(p.Rank)] = slices.Max(byThread)
}

func memoryCostOf(ranks []*profile.Process) *memoryCost {
	all := newMemoryCost()
	view.InBatches(ranks, func(tables *view.Reader, batch []int) *memoryCost {
		cost, stacks := newMemoryCost(), map[*profile.Node][]bool{}
		for _, i := range batch {
			if p := ranks[i]; p.HasLives() {
				cost.add(p, tables, stats.Cached(stacks, p.Node, func() []bool { return stacksInAllocator(p.Node) }))
			}
		}
		return cost
	}, func(cost *memoryCost) {
		all.faults, all.allocation = all.faults+cost.faults, all.allocation+cost.allocation
		stats.AddAll(all.byFunction, cost.byFunction)
		stats.AddAll(all.onRank, cost.onRank)
	})
	return all
}

// mayHaveMemoryCost spares most jobs a further pass over their samples.
func mayHaveMemoryCost(r *report.Report, least float64) bool {
	var seconds float64
	for _, h := range r.Hotspots {
		seconds += *cmp.Or(h.PageFaultSeconds, new(0.0))
		if allocator.MatchString(h.Function) {
			seconds += h.TotalSeconds
		}
	}
	return seconds >= least
}

// faultCounts returns how many page faults the ranks took, and how many small pages they held at their peaks.
func faultCounts(ranks []*profile.Process) (faults, pages uint64) {
	const pageSize = 4096
	for _, p := range ranks {
		for _, t := range p.Threads {
			if t.Usage != nil {
				faults += t.Usage.MinorFaults + t.Usage.MajorFaults
			}
		}
		if p.Usage != nil {
			pages += p.Usage.PeakMemoryBytes / pageSize
		}
	}
	return faults, pages
}

// findPageFaults tells memory that is mapped again and again from memory that is touched for the first time, which costs less to leave as it is.
func findPageFaults(r *report.Report, scope *source.Scope) []report.Finding {
	const leastShare, leastShareOfFirstTouch = 0.1, 0.25
	s := r.Sampling
	if s == nil || r.Time == nil || s.ComputeSamples < 50 || s.BeforeInitSeconds+s.AfterFinalizeSeconds > s.ComputeSeconds/2 ||
		!mayHaveMemoryCost(r, leastShare*s.ComputeSeconds) {
		return nil
	}
	cost := memoryCostOf(scope.Ranks)
	faults, pages := faultCounts(scope.Ranks)
	all, repeated := cost.faults+cost.allocation, faults > 2*pages
	share, avoidable := all/s.ComputeSeconds, 1.0
	f := report.Finding{
		Kind: "page-faults", Ranks: view.RankNumbers(scope.Ranks, func(p *profile.Process) bool { return cost.onRank[int(p.Rank)] > 0 }),
		Evidence: []string{fmt.Sprintf("By the samples, page faults take %s, and allocating and freeing %s.", human.Seconds(cost.faults), human.Seconds(cost.allocation))},
	}
	switch {
	case share < leastShare || !repeated && cost.allocation < cost.faults && share < leastShareOfFirstTouch:
		return nil
	case repeated:
		f.Evidence = append(f.Evidence, fmt.Sprintf("There are %s, and at most %s in memory: the same memory goes back to the kernel and is mapped again.",
			human.Count(faults, "fault"), human.Count(pages, "page")))
		f.Advice = "Allocate temporary arrays once, and use them again. Without changing the program, " +
			"MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=4000000000 makes glibc keep what is freed."
	case cost.allocation >= cost.faults:
		f.Advice = "Allocate less often: keep buffers between steps, and reserve room before a container grows."
	default:
		avoidable = 0.5
		f.Evidence = append(f.Evidence, "Most faults are the first touch of a page, so they weigh less in a longer run.")
		f.Advice = "Touch less memory, or use huge pages: GLIBC_TUNABLES=glibc.malloc.hugetlb=1, or madvise with MADV_HUGEPAGE."
	}
	top := stats.TopShares(cost.byFunction, 1)[0]
	f.Message = fmt.Sprintf("Page faults and allocation take about %s of the CPU time outside MPI, %s of that in %s.",
		human.Percent(share), human.Percent(top.Seconds/all), top.Function)
	f.SavingSeconds = findings.SavingOfWork(r, scope, func(rank *report.Rank) float64 { return avoidable * cost.onRank[rank.Rank] })
	return []report.Finding{f}
}
