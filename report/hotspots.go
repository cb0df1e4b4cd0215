package report

// Sampling says what the hotspots rest on. Its sums are over ranks.
type Sampling struct {
	RateHz               int      `json:"rate_hz"`
	Samples              uint64   `json:"samples"`
	ComputeSamples       uint64   `json:"compute_samples"`        // those that fell outside MPI
	ComputeSeconds       float64  `json:"compute_seconds"`        // the CPU time that those stand for
	BeforeInitSeconds    float64  `json:"before_init_seconds"`    // a part of compute_seconds outside the wall time
	AfterFinalizeSeconds float64  `json:"after_finalize_seconds"` // a part of compute_seconds outside the wall time
	TruncatedSamples     uint64   `json:"truncated_samples"`
	DroppedSamples       uint64   `json:"dropped_samples"`
	Enough               bool     `json:"enough"`          // false if there are too few samples to judge the hotspots by
	OffCPUSeconds        *float64 `json:"off_cpu_seconds"` // neither in MPI nor on a CPU; estimated from the samples
}

// Hotspot is a function's sampled CPU time outside MPI. All but its total is about its self time.
type Hotspot struct {
	Function     string  `json:"function"` // demangled, without parameters
	Module       string  `json:"module,omitempty"`
	SelfSeconds  float64 `json:"self_seconds"`  // summed over ranks and threads
	TotalSeconds float64 `json:"total_seconds"` // the same, with what it calls
	Samples      uint64  `json:"samples"`
	OverRanks    *Range  `json:"over_ranks,omitempty"`
	Lines        []Line  `json:"lines,omitempty"`
	Callers      []Share `json:"callers"`
	Kernel       *Kernel `json:"kernel"` // nil for a function with too little self time
	// It cannot be told from the code of an MPI that is linked into a stripped file, and has no kernel.
	MaybeMPI bool `json:"maybe_mpi,omitempty"`

	Counters map[string]uint64 `json:"counters"` // in user mode, by event; one that is unavailable is absent
	Metrics  *Metrics          `json:"metrics"`
}

// Line is the time on one line of source.
type Line struct {
	File    string  `json:"file"`
	Line    int     `json:"line"`
	Seconds float64 `json:"seconds"`
}

// Share is the time that goes with one function.
type Share struct {
	Function string  `json:"function"`
	Seconds  float64 `json:"seconds"`
}
