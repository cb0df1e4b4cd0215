package report

import (
	"fmt"
	"path"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Finding is something worth changing, or worth knowing before the report is trusted.
type Finding struct {
	Kind     string   `json:"kind"`
	Ranks    []int    `json:"ranks"`
	Message  string   `json:"message"`
	Evidence []string `json:"evidence"`
	Advice   string   `json:"advice"`
	// SavingSeconds is an estimate of the wall time that following the advice could save.
	SavingSeconds *float64 `json:"saving_seconds"`
}

// Cause says what a culprit was doing in its extra time.
type Cause string

// The causes.
const (
	Computing    Cause = "computing"
	OffCPU       Cause = "off-cpu" // asleep, or waiting for I/O
	NoCore       Cause = "no-core" // ready to run, while something else had its core
	OnGPU        Cause = "gpu"     // waiting for its GPU
	UnknownCause Cause = "unknown" // there were too few samples
)

// Culprit is a rank whose extra time made others wait.
type Culprit struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	// DirectSeconds is the part of WaitingCausedSeconds in which ranks waited for this very rank.
	WaitingCausedSeconds float64 `json:"waiting_caused_seconds"`
	DirectSeconds        float64 `json:"direct_seconds"`
	Estimated            bool    `json:"estimated"`
	// Moving says that it is late only at times, and in all computes about as long as the others.
	Moving bool  `json:"moving"`
	Cause  Cause `json:"cause"`

	// These four are given if Cause is Computing. CallPath leads to Function, outermost first.
	// With OnGPU, the others may name a kernel or copies, and give their time on the device.
	Function              *string  `json:"function"`
	CallPath              []string `json:"call_path,omitempty"`
	FunctionSeconds       *float64 `json:"function_seconds"`
	MedianFunctionSeconds *float64 `json:"median_function_seconds"`

	// LateFor is the call for which it came late most, and WaitedIn says where the others waited.
	LateFor  *SiteShare  `json:"late_for"`
	WaitedIn []SiteShare `json:"waited_in"`
}

// SiteShare is the waiting that goes with one call site.
type SiteShare struct {
	Name    string  `json:"name"`
	Caller  *string `json:"caller"`
	File    *string `json:"file"`
	Line    *int    `json:"line"`
	Seconds float64 `json:"seconds"`
}

// Split divides MPI time into waiting for other ranks and the rest.
type Split struct {
	Seconds         float64 `json:"seconds"`
	TransferSeconds float64 `json:"transfer_seconds"`
	// These are waiting too, but lie outside the MPI time.
	BetweenPollsSeconds float64 `json:"between_polls_seconds"`
	FinalizeSeconds     float64 `json:"finalize_seconds"`
	// CausedSeconds is the waiting of any rank that goes back to the extra time of these.
	CausedSeconds float64 `json:"caused_seconds"`
	// Kinds adds up to all the waiting, within MPI or not.
	Kinds []KindShare `json:"kinds"`
	// Estimated says that all this is scaled up from a sample of the events.
	Estimated bool `json:"estimated"`
}

// KindShare is the waiting of one kind.
type KindShare struct {
	Kind    string  `json:"kind"`
	Seconds float64 `json:"seconds"`
}

// Waiting is the Split of all ranks that have one.
type Waiting struct {
	Split
	// ClockErrorSeconds is 0 on one host. Shorter waits between hosts count as transfer.
	ClockErrorSeconds float64 `json:"clock_error_seconds"`
}

// Timeline divides a rank's whole run, from the end of its init, into bins. The last may be cut short.
type Timeline struct {
	BinSeconds     float64   `json:"bin_seconds"`
	ComputeSeconds []float64 `json:"compute_seconds"`
	MPISeconds     []float64 `json:"mpi_seconds"`
	// WaitingSeconds is part of MPISeconds. It is nil if the rank has no trace.
	WaitingSeconds []float64 `json:"waiting_seconds"`
	// GPUSeconds is the time for which its GPUs were busy beside all that, as a mean over them.
	GPUSeconds []float64 `json:"gpu_seconds,omitempty"`
}

// Group is ranks that behave alike. Its times are means over them.
type Group struct {
	Ranks          []int    `json:"ranks"`
	ComputeSeconds float64  `json:"compute_seconds"`
	MPISeconds     float64  `json:"mpi_seconds"`
	WaitingSeconds *float64 `json:"waiting_seconds"`
	// These take most of their time outside MPI and in it.
	Function    *string `json:"function"`
	MPIFunction *string `json:"mpi_function"`
}

// Region is the time within one name of MPI_Pcontrol, nested regions included.
type Region struct {
	Name  string `json:"name"`
	Ranks int    `json:"ranks"`
	// WallSeconds is the largest over ranks. The rest is summed over them.
	WallSeconds    float64    `json:"wall_seconds"`
	Entries        uint64     `json:"entries"`
	WaitingSeconds *float64   `json:"waiting_seconds"`
	Functions      []Function `json:"functions"`
	Hotspots       []Share    `json:"hotspots"`
	// ComputeSeconds and MPISeconds are nil if the report has Unseen calls.
	ComputeSeconds *float64 `json:"compute_seconds"`
	MPISeconds     *float64 `json:"mpi_seconds"`
}

// Where writes "MPI_Barrier at main.c:41", or as much of that as is known.
func Where(name string, caller, file *string, line *int) string {
	switch {
	case line != nil:
		return fmt.Sprintf("%s at %s:%d", name, human.Shorten(path.Base(*file), 32), *line)
	case caller != nil && !strings.Contains(*caller, "+0x"):
		return fmt.Sprintf("%s in %s", name, human.Shorten(*caller, 32))
	}
	return name
}

// String writes the site as "MPI_Barrier at main.c:41", or as much of that as is known.
func (s SiteShare) String() string { return Where(s.Name, s.Caller, s.File, s.Line) }
