package kernels

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	// Stalls miss the cycles in which a core that waits for memory still does a little, so these lie below replay's.
	memoryStalls, computeStalls = 0.4, 0.2
	// Below this rate a function does no floating-point work to speak of, whatever skids into it from its neighbours.
	leastGFlops = 0.005
)

// useMeasured replaces an estimate with a measurement, if there is one.
func useMeasured[T any](k *report.Kernel, name string, field **T, measured *T) bool {
	if measured != nil {
		*field = new(*measured)
		k.Measured = append(k.Measured, name)
	}
	return measured != nil
}

// fromCounters puts what the hardware has counted in the place of the estimates.
func fromCounters(k *report.Kernel, m *report.Metrics) {
	if m == nil {
		return
	}
	if useMeasured(k, "gflops", &k.GFlops, m.GFlops) {
		addEvidence(k, "The counters give %s GFLOP/s.", human.TwoDigits(*m.GFlops))
		// No count tells integer work from mere moving, nor sees the x87, so there the instructions decide.
		if *m.GFlops >= leastGFlops && k.Arithmetic != report.IntegerArithmetic {
			countedFloats(k, m)
		} else if k.Precision != nil && *k.Precision == precisions[profile.Extended] {
			k.GFlops, k.Measured = nil, k.Measured[:0]
		}
	}
	useMeasured(k, "memory_bytes_per_second", &k.MemoryBytesPerSecond, m.BytesPerSecond)
	useMeasured(k, "arithmetic_intensity", &k.ArithmeticIntensity, m.ArithmeticIntensity)
	if useMeasured(k, "memory_bound_share", &k.MemoryBoundShare, m.MemoryBoundShare) {
		k.Bound = boundOf(*m.MemoryBoundShare, memoryStalls, computeStalls)
		k.Measured = append(k.Measured, "bound")
		addEvidence(k, "The counters show it stalled on memory in %s of its cycles.", human.Percent(*m.MemoryBoundShare))
	}
	bound, rate := slices.Contains(k.Measured, "bound"), slices.Contains(k.Measured, "gflops")
	if (bound || rate) && (bound || k.Bound == report.UnknownBound) && (rate || k.GFlops == nil) {
		k.Source = report.FromCounters
	}
}

func countedFloats(k *report.Kernel, m *report.Metrics) {
	k.Arithmetic = report.FloatingPoint
	k.Measured = append(k.Measured, "arithmetic")
	useMeasured(k, "vector_share", &k.VectorShare, m.VectorShare)
	useMeasured(k, "vector_bits", &k.VectorBits, m.VectorBits)
	if m.DoubleShare == nil {
		return
	}
	precision := "mixed"
	if *m.DoubleShare >= dominant {
		precision = precisions[profile.Double]
	} else if *m.DoubleShare <= 1-dominant {
		precision = precisions[profile.Single]
	}
	useMeasured(k, "precision", &k.Precision, &precision)
}
