package report

// Counting says what the counts rest on.
type Counting struct {
	Sets          []EventSet `json:"sets"`                                 // one for each kind of node
	CountedShare  *float64   `json:"counted_share" jsonschema:"maximum=1"` // the part of the program's CPU time that the counts stand for
	LostOverflows uint64     `json:"lost_overflows"`
	Throttled     uint64     `json:"throttled"`
	LeftOut       bool       `json:"left_out,omitempty"` // the report has no counts because it is of a region, or leaves out a pause
}

// EventSet is the events of the ranks whose nodes had the same ones, with the same outcome.
type EventSet struct {
	Name        *string        `json:"name"`                  // nil without hardware counters
	Unavailable string         `json:"unavailable,omitempty"` // why there are none
	Ranks       []int          `json:"ranks"`
	Events      []CountedEvent `json:"events"`
}

// CountedEvent is one event on one PMU.
type CountedEvent struct {
	Name         string   `json:"name"`
	PMU          string   `json:"pmu,omitempty"`
	Requested    bool     `json:"requested,omitempty"`
	Unavailable  string   `json:"unavailable,omitempty"`                // why it has no counts
	TotalsOnly   bool     `json:"totals_only,omitempty"`                // functions have no counts of it
	RunningShare *float64 `json:"running_share" jsonschema:"maximum=1"` // below 1 if it took turns with other events, and is scaled
}

// Metrics is what follows from counts. Rates are per second of CPU time.
type Metrics struct {
	IPC                 *float64 `json:"ipc"`
	GFlops              *float64 `json:"gflops"`
	VectorShare         *float64 `json:"vector_share" jsonschema:"maximum=1"`       // of the FLOPs, done by packed instructions
	DoubleShare         *float64 `json:"double_share" jsonschema:"maximum=1"`       // of the FLOPs, in double precision
	VectorBits          *int     `json:"vector_bits"`                               // the width with most FLOPs; 0 is scalar
	MemoryBoundShare    *float64 `json:"memory_bound_share" jsonschema:"maximum=1"` // of the cycles, lost to loads and stores
	BytesPerSecond      *float64 `json:"bytes_per_second"`                          // read from memory
	ArithmeticIntensity *float64 `json:"arithmetic_intensity"`                      // the FLOPs for each of those bytes
}
