package kernels

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	// leastReplays is how many timed ones give a rate and a bound.
	leastReplays = 3
	// A stretch with this share of its instructions in one function is all that function's.
	ownShare = 0.9
	// A kernel's access is irregular from this share on. A sparse product with a vector has a third, one with a wide
	// matrix only the start of each row, and dense loops none.
	irregularShare = 0.002

	// A kernel is memory-bound if it waits for memory for half its time, and so would be twice as fast on data that fit the cache.
	memoryShare, computeShare = 0.5, 0.35
	// A core runs a loop this much more slowly than the model for reasons of its own: ports, a busy sibling, a lower clock.
	modelSlack = 1.3
	// One that is this much slower, and not for its misses, is neither compute- nor memory-bound as far as we can tell.
	unexplained = 6

	lineBytes = 64
)

// missCosts holds the most time that a line missing from the first-level cache can cost on a node, in seconds.
type missCosts struct {
	hertz, coreCache            float64
	streamedNear, scatteredNear float64
	streamedFar, scatteredFar   float64
}

func missCostsOf(node *profile.Node) *missCosts {
	c := node.Ceilings
	if c == nil || c.Hertz == 0 || c.CacheBandwidth == 0 || c.MemoryBandwidth == 0 || c.Latency == 0 {
		return &missCosts{}
	}
	var busy float64 // cores, which share the node's bandwidth
	for _, p := range node.Processes {
		busy += float64(p.Digest().Computing) / float64(max(p.Wall+p.BeforeInit+p.AfterFinalize, time.Millisecond))
	}
	bandwidth := c.MemoryBandwidth
	if c.NodeBandwidth > 0 {
		bandwidth = min(bandwidth, c.NodeBandwidth/min(max(busy, 1), float64(max(c.Cores, 1))))
	}
	// A line that is written goes back to memory too, and a scattered one may need the page tables first.
	const thirdLevelCycles = 45
	return &missCosts{
		hertz: c.Hertz, coreCache: float64(cmp.Or(c.CoreCache, 1<<20)),
		streamedNear: lineBytes / c.CacheBandwidth / 2, scatteredNear: thirdLevelCycles / c.Hertz,
		streamedFar: 2.5 * lineBytes / bandwidth, scatteredFar: 3 * c.Latency.Seconds(),
	}
}

// stretch is a replay on its node.
type stretch struct {
	*profile.Replay
	*missCosts
}

func (s stretch) weight() float64 { return max(s.Weight, 1).Seconds() }

func (s stretch) ownShare() float64 {
	return float64(s.Mix.Instructions) / float64(s.Mix.Instructions+s.Elsewhere)
}

// seconds returns the part of a timed stretch in its own function.
func (s stretch) seconds() float64 {
	if s.ownShare() >= ownShare || s.Share == 1 {
		return s.Time.Seconds() * s.ownShare()
	}
	return s.Time.Seconds() * max(float64(s.Share), 0.01)
}

func (s stretch) flops() (sum float64) {
	for _, a := range s.Mix.Arithmetic {
		sum += float64(a.Flops)
	}
	return sum
}

// farMisses returns the misses that the core's own caches cannot serve.
func (s stretch) farMisses() (far profile.Misses) {
	if float64(s.WorkingSet) > s.coreCache {
		far = s.Fresh
	}
	if float64(s.Touched) > 2*s.coreCache {
		far = profile.Misses{Streamed: s.Fresh.Streamed + s.Reused.Streamed, Scattered: s.Fresh.Scattered + s.Reused.Scattered}
	}
	return far
}

// stalledShare returns the share of its time that a stretch took beyond the model's, as far as its misses can account for that.
func (s stretch) stalledShare() float64 {
	far := s.farMisses()
	could := float64(far.Streamed)*s.streamedFar + float64(far.Scattered)*s.scatteredFar
	if float64(s.WorkingSet) > s.coreCache {
		could += float64(s.Fresh.Streamed+s.Reused.Streamed-far.Streamed)*s.streamedNear +
			float64(s.Fresh.Scattered+s.Reused.Scattered-far.Scattered)*s.scatteredNear
	}
	return max(min(s.seconds()-modelSlack*float64(s.Cycles)/s.hertz, could), 0) / s.seconds()
}

// mean weighs each stretch by the time for which it stands.
func mean(list []stretch, value func(stretch) float64) float64 {
	var sum, weights float64
	for _, s := range list {
		sum, weights = sum+s.weight()*value(s), weights+s.weight()
	}
	return sum / weights
}

func filter(list []stretch, keep func(stretch) bool) []stretch {
	return slices.DeleteFunc(slices.Clone(list), func(s stretch) bool { return !keep(s) })
}

func fromReplays(k *report.Kernel, f *kernelFacts) {
	timed := filter(f.replays, func(s stretch) bool { return s.Time > 0 })
	if alone := filter(timed, func(s stretch) bool { return s.ownShare() >= ownShare }); len(alone) >= max(leastReplays, len(timed)/3) {
		timed = alone
	}
	if len(f.replays) > 1 {
		describeAccess(k, f.replays)
	}
	k.Replays = len(timed)
	switch {
	case len(timed) >= leastReplays:
		describeRates(k, timed)
		describeBound(k, filter(timed, func(s stretch) bool { return s.hertz > 0 }))
		if f.inlined {
			addEvidence(k, "It is inlined, so these figures are those of the whole loop that it is part of.")
		}
	case f.problem != "":
		addEvidence(k, "Its rate and bound are not estimated, because replay is not running: %s.", f.problem)
	case len(f.replays)-len(timed) >= leastReplays:
		addEvidence(k, "Replay could not follow it far enough for a rate or a bound. The usual causes are branches on data that it "+
			"changes, and frequent barriers or calls to MPI or the system.")
	default:
		addEvidence(k, "A rate or a bound needs %d timed replays, and it has %d. A longer run gives more.", leastReplays, len(timed))
	}
}

func describeAccess(k *report.Kernel, replays []stretch) {
	// So that the odd access of a loop that works in registers does not decide.
	const leastAccesses = 0.01
	share := mean(replays, func(s stretch) float64 {
		return float64(s.Irregular) / max(float64(s.Accesses), leastAccesses*float64(s.Mix.Instructions))
	})
	k.Access, k.IrregularShare = report.RegularAccess, &share
	if share >= irregularShare {
		k.Access = report.IrregularAccess
	}
	// Each rank's estimate grows as its replays see more.
	largest := slices.MaxFunc(replays, func(a, b stretch) int { return cmp.Compare(a.WorkingSet, b.WorkingSet) })
	k.WorkingSetBytes = new(largest.WorkingSet)
	addEvidence(k, "%s of its accesses go to scattered addresses, in a working set of about %s.", human.Percent(share), human.Bytes(*k.WorkingSetBytes))
}

func describeRates(k *report.Kernel, timed []stretch) {
	gflops := func(s stretch) float64 { return s.flops() / s.seconds() / 1e9 }
	k.GFlops = new(mean(timed, gflops))
	k.BytesPerSecond = new(mean(timed, func(s stretch) float64 { return float64(s.Bytes) / s.seconds() }))
	byRate := func(a, b stretch) int { return cmp.Compare(gflops(a), gflops(b)) }
	length := human.Seconds(mean(timed, func(s stretch) float64 { return s.Time.Seconds() }))
	if k.Arithmetic == report.FloatingPoint {
		addEvidence(k, "%d replayed stretches of about %s ran at %s to %s GFLOP/s.", len(timed), length,
			human.TwoDigits(gflops(slices.MinFunc(timed, byRate))), human.TwoDigits(gflops(slices.MaxFunc(timed, byRate))))
	} else {
		addEvidence(k, "%d stretches of about %s were replayed.", len(timed), length)
	}
}

func describeBound(k *report.Kernel, timed []stretch) {
	if len(timed) < leastReplays {
		addEvidence(k, "The bound is not known, because the node's ceilings were not measured.")
		return
	}
	traffic := mean(timed, func(s stretch) float64 {
		return float64(s.farMisses().Streamed+s.farMisses().Scattered) * lineBytes / s.seconds()
	})
	k.MemoryBytesPerSecond = &traffic
	if traffic > 0 && *k.GFlops > 0 {
		k.ArithmeticIntensity = new(*k.GFlops * 1e9 / traffic)
	}
	share := mean(timed, stretch.stalledShare)
	k.MemoryBoundShare, k.Bound = &share, boundOf(share, memoryShare, computeShare)
	slowdown := 1 / mean(timed, func(s stretch) float64 { return float64(max(s.Cycles, 1)) / s.hertz / s.seconds() })
	pace := "no longer than"
	if slowdown >= 1.05 {
		pace = human.TwoDigits(slowdown) + " times as long as"
	}
	addEvidence(k, "It takes %s a model of the core would with all data in cache. It brings %s GB/s from beyond "+
		"the core's caches, and its misses can account for %s of its time.",
		pace, human.TwoDigits(traffic/1e9), human.Percent(share))
	if k.Bound != report.MemoryBound && slowdown*(1-share) >= unexplained {
		k.Bound = report.UnknownBound
		addEvidence(k, "Something else takes most of its time, such as page faults, atomic operations, lines that threads share, or subnormal numbers.")
	}
}

func boundOf(share, memory, compute float64) report.Bound {
	switch {
	case share >= memory:
		return report.MemoryBound
	case share <= compute:
		return report.ComputeBound
	}
	return report.MixedBound
}
