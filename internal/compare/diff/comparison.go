// Package diff compares the reports of two runs, by pure functions.
//
// A Comparison is the JSON of `gprof-mpi diff`, field for field: docs/reference/diff.md
// explains each, and the method.
package diff

import (
	_ "embed" // for the schema

	"github.com/gprof-mpi/gprof-mpi/report"
)

// Schema is the JSON Schema of a Comparison.
//
//go:generate go test -run TestGeneratedFilesAreFresh -update
//go:embed diff.schema.gen.json
var Schema string

// schemaVersion is the version of the JSON. Added fields do not change it.
const schemaVersion = 1

// Comparison says how B differs from A. Later releases add fields and keep these. What was not measured is nil.
type Comparison struct {
	SchemaVersion int           `json:"schema_version" jsonschema:"enum=1"`
	Significant   bool          `json:"significant"` // the wall time or one of the causes differs by more than noise
	Conclusion    string        `json:"conclusion"`
	A             Side          `json:"a"`
	B             Side          `json:"b"`
	Region        string        `json:"region,omitempty"`
	Causes        []Cause       `json:"causes"` // the likeliest explanation first; empty unless significant
	Notes         []report.Note `json:"notes"`  // what this comparison cannot show
	Gate          *Gate         `json:"gate"`   // nil without --fail-above

	WallSeconds     Change     `json:"wall_seconds"`
	InitSeconds     Pair       `json:"init_seconds"`
	FinalizeSeconds Pair       `json:"finalize_seconds"`
	Efficiency      Efficiency `json:"efficiency"`
	Scaling         *Scaling   `json:"scaling"`
	Functions       []Function `json:"functions"`
	Hotspots        []Hotspot  `json:"hotspots" jsonschema:"nullable"`
	GPU             []GPUWork  `json:"gpu,omitempty"`
	States          *States    `json:"states,omitempty"` // absent if both are results of an earlier release
	Files           []File     `json:"files,omitempty"`
	Threads         []Threads  `json:"threads"`
	Setup           []Setting  `json:"setup"`
}

// Side describes the run that stands for A or for B.
type Side struct {
	Result           string        `json:"result"`
	Job              int           `json:"job"`
	Status           report.Status `json:"status"`
	Ranks            int           `json:"ranks"`
	Runs             []*float64    `json:"runs"`              // the wall time of every run given for this side
	Problem          string        `json:"problem,omitempty"` // why one of them is not a whole, successful run
	Drift            float64       `json:"drift"`             // the share by which the wall time may differ for no reason that one run shows
	DisturbedSeconds *float64      `json:"disturbed_seconds"` // the wall time that other processes may have taken
}

// Pair is one figure of both runs.
type Pair struct {
	A     *float64 `json:"a"`
	B     *float64 `json:"b"`
	Ratio *float64 `json:"ratio"` // B over A; nil if A is 0
}

// Change is a figure that was tested against noise.
type Change struct {
	Pair
	Noise       *float64 `json:"noise"`       // the largest difference, in the figure's unit, that is put down to chance
	Significant bool     `json:"significant"` // the difference is beyond noise, and matters to the run
	Suggestive  bool     `json:"suggestive"`  // it is beyond noise, but too small to matter
}

// Cause is a difference that explains the change, or part of it.
type Cause struct {
	Kind    string   `json:"kind"`
	Message string   `json:"message"`
	Seconds *float64 `json:"seconds" jsonschema:"signed"` // an estimate of what it adds to B's wall time; causes overlap, so these do not add up
}

// Efficiency holds the POP metrics.
type Efficiency struct {
	Parallel      Pair `json:"parallel"`
	LoadBalance   Pair `json:"load_balance"`
	Communication Pair `json:"communication"`
	Threads       Pair `json:"threads"`
}

// Scaling relates the wall times of two rank counts.
type Scaling struct {
	Speedup          float64 `json:"speedup"`
	StrongEfficiency float64 `json:"strong_efficiency"` // assumes the same work in all
	WeakEfficiency   float64 `json:"weak_efficiency"`   // assumes the same work for each rank
}

// Calls compares a group of MPI calls, summed over ranks and threads.
type Calls struct {
	Count          Change `json:"count"` // the calls, or the messages where those are more
	Bytes          Change `json:"bytes"`
	Seconds        Pair   `json:"seconds"`
	SecondsPerCall Change `json:"seconds_per_call"`
	FastestSeconds Pair   `json:"fastest_seconds"`
}

// Function is one MPI function.
type Function struct {
	Name string `json:"name"`
	Calls
	Sizes []Size `json:"sizes"`
}

// Size is a function's part in one class of message sizes.
type Size struct {
	MinBytes uint64 `json:"min_bytes"`
	MaxBytes uint64 `json:"max_bytes"`
	Calls
}

// Hotspot is a function's sampled CPU time outside MPI.
type Hotspot struct {
	Function    string   `json:"function"`
	SelfSeconds Change   `json:"self_seconds"`
	Samples     Pair     `json:"samples"`
	GFlops      Pair     `json:"gflops"`
	Kernel      *Setting `json:"kernel"` // nil unless both runs have a verdict; only known parts of it count as changed
}

// Role says what a rank's threads do. Threads are matched by it, since their IDs differ from run to run.
type Role string

// The roles.
const (
	MPIThread    Role = "mpi"    // it makes the most MPI calls, or is the main thread of a rank that makes none
	MainThread   Role = "main"   // the main thread, if it is not that one
	OtherThreads Role = "other"  // the rest of the program's
	MPIHelpers   Role = "helper" // those that MPI started
)

// Threads compares the threads of one rank in one role. A side that has none is nil.
type Threads struct {
	Rank int    `json:"rank"`
	Role Role   `json:"role"`
	A    *Usage `json:"a"`
	B    *Usage `json:"b"`
}

// Usage adds up some threads.
type Usage struct {
	Threads             int      `json:"threads"`
	Main                bool     `json:"main"`
	MPICalls            uint64   `json:"mpi_calls"`
	MPISeconds          float64  `json:"mpi_seconds"`
	AllowedCPUs         *string  `json:"allowed_cpus"`
	CPUSeconds          *float64 `json:"cpu_seconds"`
	QueuedSeconds       *float64 `json:"queued_seconds"`
	VoluntarySwitches   *uint64  `json:"voluntary_switches"`
	InvoluntarySwitches *uint64  `json:"involuntary_switches"`
	Migrations          *uint64  `json:"migrations"`
	MinorFaults         *uint64  `json:"minor_faults"`
	MajorFaults         *uint64  `json:"major_faults"`
}

// Setting is a fact about both runs, in words.
type Setting struct {
	Name    string  `json:"name"`
	A       *string `json:"a"`
	B       *string `json:"b"`
	Changed bool    `json:"changed"`
}

// Outcome is what a gate decides.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	TooSlow Outcome = "too-slow"
	Broken  Outcome = "broken"
)

// Gate is the verdict of a limit on the wall time.
type Gate struct {
	LimitPercent float64 `json:"limit_percent"`
	Outcome      Outcome `json:"outcome"`
	Message      string  `json:"message"`
}
