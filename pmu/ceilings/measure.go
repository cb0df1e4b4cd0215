// Package ceilings measures the most that a node's cores and memory can do.
//
// A job's start waits for it, so it takes about 100 ms, and it may run under the job's memory limit,
// so it reaches memory by flushing a small buffer from the caches instead of outgrowing them.
// The figures are true only while nothing else computes on the node.
package ceilings

import (
	"math"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// Each figure has this long, and at least minRepetitions however long they take.
	coreBudget     = 8 * time.Millisecond
	memoryBudget   = 12 * time.Millisecond
	minRepetitions = 3
	// A repetition of this many rounds is a few hundred microseconds: most fit between two interrupts.
	arithmeticRounds = 1 << 16
	cacheReadBytes   = 8 << 20
	// This is beyond most first-level caches and within any second-level one.
	defaultCacheProbe = 128 << 10
)

// measureNode measures this node. What cannot be measured is zero, as are all rates on processors other
// than amd64 and arm64. It raises GOMAXPROCS for a moment, so calls must not overlap.
func measureNode() *profile.Ceilings {
	c := &profile.Ceilings{Measured: time.Now().UTC().Truncate(time.Second)}
	cpus := usableCPUs()
	if len(cpus) > 0 {
		c.CoreCache, c.LastCache = cacheSizes(sysCPUs, cpus[0])
	}
	sets := instructionSets()
	if len(sets) == 0 {
		return c
	}
	set := sets[len(sets)-1]
	// Memory comes first, which gives an idle core time to raise its clock. Wide vectors come after
	// scalars, because they lower some processors' clocks for milliseconds afterwards.
	c.MemoryBandwidth, c.Latency = measureMemory(set)
	c.Hertz = addsPerRound * arithmeticRounds / shortestTime(coreBudget, nil, func() { set.addChain(arithmeticRounds, 1) }).Seconds()
	c.ScalarFlops = set.scalar.rate()
	c.VectorFlops, c.VectorBits = set.vector.rate(), set.bits
	c.CacheBandwidth = cacheBandwidth(set, c.CoreCache)
	c.Cores, c.NodeBandwidth = nodeBandwidth(set, onePerCore(sysCPUs, cpus))
	return c
}

// shortestTime returns the shortest time of run, because a disturbance only ever adds time.
// prepare, unless nil, comes before each repetition and is not timed.
func shortestTime(budget time.Duration, prepare, run func()) time.Duration {
	best := time.Duration(math.MaxInt64)
	for i, began := 0, time.Now(); i < minRepetitions || time.Since(began) < budget; i++ {
		if prepare != nil {
			prepare()
		}
		start := time.Now()
		run()
		// A clock too coarse to see the repetition says nothing about it.
		if took := time.Since(start); took > 0 {
			best = min(best, took)
		}
	}
	return best
}

func (k flopKernel) rate() float64 {
	var lanes accumulators
	for i := range lanes {
		lanes[i] = 1
	}
	// Multiplying by 1 keeps clear of infinities and subnormal numbers, which some processors are slow at.
	took := shortestTime(coreBudget, nil, func() { k.run(arithmeticRounds, 1, 0.5, &lanes) })
	return float64(k.flopsPerRound) * arithmeticRounds / took.Seconds()
}

func cacheBandwidth(set instructionSet, coreCache uint64) float64 {
	// Half, since pages fall unevenly on the cache's sets. A cache of many megabytes is shared among cores.
	size := max(defaultCacheProbe, int(min(coreCache/2, 1<<20)))
	buf, err := newBuffer(size)
	if err != nil {
		return 0
	}
	defer buf.free()
	passes := cacheReadBytes / size
	took := shortestTime(coreBudget, nil, func() {
		for range passes {
			set.read(buf.words)
		}
	})
	return float64(passes) * buf.bytes() / took.Seconds()
}
