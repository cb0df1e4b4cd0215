package report

// Counting says what the counts rest on.
type Counting struct {
	// Sets has an entry for each kind of node.
	Sets []EventSet `json:"sets"`
	// CountedShare is the part of the CPU time of the program's threads that the counts stand for.
	CountedShare  *float64 `json:"counted_share"`
	LostOverflows uint64   `json:"lost_overflows"`
	Throttled     uint64   `json:"throttled"`
	// LeftOut says that the report has no counts because it is of a region, or leaves out a pause.
	LeftOut bool `json:"left_out,omitempty"`
}

// EventSet is the events of the ranks whose nodes had the same ones, with the same outcome.
type EventSet struct {
	// Name is nil without hardware counters, and Unavailable then says why.
	Name        *string        `json:"name"`
	Unavailable string         `json:"unavailable,omitempty"`
	Ranks       []int          `json:"ranks"`
	Events      []CountedEvent `json:"events"`
}

// CountedEvent is one event on one PMU.
type CountedEvent struct {
	Name      string `json:"name"`
	PMU       string `json:"pmu,omitempty"`
	Requested bool   `json:"requested,omitempty"`
	// Unavailable says why it has no counts.
	Unavailable string `json:"unavailable,omitempty"`
	// TotalsOnly says that functions have no counts of it.
	TotalsOnly bool `json:"totals_only,omitempty"`
	// RunningShare is below 1 if it took turns with other events, and its counts are scaled.
	RunningShare *float64 `json:"running_share"`
}

// Metrics is what follows from counts. Rates are per second of CPU time.
type Metrics struct {
	IPC    *float64 `json:"ipc"`
	GFlops *float64 `json:"gflops"`
	// VectorShare is the share of the FLOPs that packed instructions did, and DoubleShare the share in double precision.
	VectorShare *float64 `json:"vector_share"`
	DoubleShare *float64 `json:"double_share"`
	// VectorBits is the width with most FLOPs; 0 stands for scalar instructions.
	VectorBits *int `json:"vector_bits"`
	// MemoryBoundShare is the share of the cycles that were lost to loads and stores.
	MemoryBoundShare *float64 `json:"memory_bound_share"`
	// BytesPerSecond is read from memory, and ArithmeticIntensity is the FLOPs for each of those bytes.
	BytesPerSecond      *float64 `json:"bytes_per_second"`
	ArithmeticIntensity *float64 `json:"arithmetic_intensity"`
}
