package report

import "time"

// Bound says what holds a kernel back.
type Bound string

// The bounds.
const (
	MemoryBound  Bound = "memory"
	ComputeBound Bound = "compute"
	MixedBound   Bound = "mixed"
	UnknownBound Bound = "unknown"
)

// Arithmetic says what a kernel computes with.
type Arithmetic string

// The kinds of arithmetic.
const (
	FloatingPoint     Arithmetic = "floating-point"
	IntegerArithmetic Arithmetic = "integer"
	UnknownArithmetic Arithmetic = "unknown" // also for code that only moves data
)

// Access says how a kernel goes through memory.
type Access string

// The patterns.
const (
	RegularAccess   Access = "regular"
	IrregularAccess Access = "irregular"
	UnknownAccess   Access = "unknown"
)

// Source says where a kernel's bound and rate come from.
type Source string

// The sources.
const (
	FromCounters Source = "counters"
	FromEstimate Source = "estimate" // at least one of the two
)

// Kernel describes the work in a function's self time. Rates are per second of that time.
type Kernel struct {
	Bound      Bound      `json:"bound"`
	Arithmetic Arithmetic `json:"arithmetic"`
	Access     Access     `json:"access"`
	GFlops     *float64   `json:"gflops"`
	Source     Source     `json:"source"`
	// Measured names the fields that come from hardware counters. The others are estimates.
	Measured []string `json:"measured"`

	// Precision is "half", "single", "double", "extended" or "mixed".
	Precision *string `json:"precision"`
	// VectorBits is the width that does most of the arithmetic, or 0 for scalars.
	VectorBits *int `json:"vector_bits"`
	// VectorShare is the share of the floating-point operations that vector instructions do.
	VectorShare      *float64 `json:"vector_share"`
	MemoryBoundShare *float64 `json:"memory_bound_share"`
	// BytesPerSecond is what its instructions load and store, and MemoryBytesPerSecond what comes from beyond the core's caches.
	BytesPerSecond       *float64 `json:"bytes_per_second"`
	MemoryBytesPerSecond *float64 `json:"memory_bytes_per_second"`
	// ArithmeticIntensity is the operations for each of the latter bytes.
	ArithmeticIntensity *float64 `json:"arithmetic_intensity"`
	WorkingSetBytes     *uint64  `json:"working_set_bytes"`
	IrregularShare      *float64 `json:"irregular_share"`
	// Replays counts the timed stretches that the estimates rest on.
	Replays int `json:"replays"`

	// Summary is the verdict in a line.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
}

// Ceilings is the most that a host was seen to do. All but the last two are for one core, and operations are in double precision.
type Ceilings struct {
	MeasuredAt           time.Time `json:"measured_at"`
	ClockGHz             *float64  `json:"clock_ghz"`
	ScalarGFlops         *float64  `json:"scalar_gflops"`
	VectorGFlops         *float64  `json:"vector_gflops"`
	VectorBits           *int      `json:"vector_bits"`
	CacheBytesPerSecond  *float64  `json:"cache_bytes_per_second"`
	MemoryBytesPerSecond *float64  `json:"memory_bytes_per_second"`
	LatencySeconds       *float64  `json:"latency_seconds"`
	Cores                *int      `json:"cores"`
	NodeBytesPerSecond   *float64  `json:"node_bytes_per_second"`
}

// Replay is what the estimates have cost, summed over nodes.
type Replay struct {
	CPUSeconds   float64 `json:"cpu_seconds"`
	StallSeconds float64 `json:"stall_seconds"`
	// Problem says why some node has no replays, or no later ones.
	Problem string `json:"problem,omitempty"`
}

// A kernel is hot from this share of the CPU time outside MPI on.
const hotShare = 0.1

// HotKernels returns the hotspots that have a verdict and a tenth of the CPU time outside MPI.
func (r *Report) HotKernels() (list []Hotspot) {
	for _, h := range r.Hotspots {
		if h.SelfSeconds < hotShare*r.Sampling.ComputeSeconds {
			break
		}
		if h.Kernel != nil {
			list = append(list, h)
		}
	}
	return list
}
