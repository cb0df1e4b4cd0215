// Package report holds the plain types of a report.
//
// A Report is the JSON report, field for field: docs/reference/report.md explains each.
// What was not measured is nil.
package report

import (
	"time"
)

// SchemaVersion is the version of the JSON report. Added fields do not change it.
const SchemaVersion = 1

// Report describes one job of a result.
type Report struct {
	SchemaVersion int `json:"schema_version"`
	// Conclusion is the report in a few sentences.
	Conclusion string `json:"conclusion"`
	// Unseen is absent unless there is evidence of MPI calls that were not seen.
	Unseen    *Unseen    `json:"unseen,omitempty"`
	Job       Job        `json:"job"`
	OtherJobs []OtherJob `json:"other_jobs"`
	Notes     []Note     `json:"notes"`
	Findings  []Finding  `json:"findings"`
	// Culprits is empty for a balanced job. Like Waiting, it is nil if the waiting is not known.
	Culprits   []Culprit   `json:"culprits"`
	Waiting    *Waiting    `json:"waiting"`
	Efficiency *Efficiency `json:"efficiency"`
	Spread     *Spread     `json:"spread"`
	Groups     []Group     `json:"groups"`
	Regions    []Region    `json:"regions"`
	MPI        MPI         `json:"mpi"`
	Sampling   *Sampling   `json:"sampling"`
	Counting   *Counting   `json:"counting"`
	Hotspots   []Hotspot   `json:"hotspots"`
	Replay     *Replay     `json:"replay"`
	Overhead   *Overhead   `json:"overhead"`
	// Positions is absent once all ranks have finished, and Check without --check.
	Positions []Position `json:"positions,omitempty"`
	Check     *Check     `json:"check,omitempty"`
	// GPU is absent unless a rank's use of one was traced.
	GPU   *GPUActivity `json:"gpu,omitempty"`
	Hosts []Host       `json:"hosts"`
	Ranks []Rank       `json:"ranks"`
}

// Status says how a job ended.
type Status string

// The statuses.
const (
	Completed Status = "completed"
	Aborted   Status = "aborted" // a rank called MPI_Abort
	Failed    Status = "failed"  // any other early end
	Running   Status = "running"
	Lost      Status = "lost" // checkpoints stopped coming
)

// Job holds the facts of the whole job.
type Job struct {
	Number        int      `json:"number"`
	Command       []string `json:"command"`
	LaunchCommand []string `json:"launch_command,omitempty"`
	MPILibrary    string   `json:"mpi_library,omitempty"`
	Status        Status   `json:"status"`
	ExitCode      *int     `json:"exit_code"`
	Signal        string   `json:"signal,omitempty"`
	Abort         *Abort   `json:"abort,omitempty"`
	SlurmJobID    string   `json:"slurm_job_id,omitempty"`
	// EndedBy says why Slurm ended the job, if it did.
	EndedBy string `json:"ended_by,omitempty"`

	Ranks        int   `json:"ranks"`
	Nodes        int   `json:"nodes"`
	MissingRanks []int `json:"missing_ranks"`
	// LostRanks are recorded only up to some checkpoint.
	LostRanks     []int `json:"lost_ranks,omitempty"`
	SelectedRanks []int `json:"selected_ranks,omitempty"`
	// Region is the one that the report is about, if any.
	Region string `json:"region,omitempty"`

	StartedAt       time.Time `json:"started_at"`
	AsOf            time.Time `json:"as_of"`
	WallSeconds     *float64  `json:"wall_seconds"`
	InitSeconds     *float64  `json:"init_seconds"`
	FinalizeSeconds *float64  `json:"finalize_seconds"`
	MPIPercent      *float64  `json:"mpi_percent"`
}

// Abort is the first call of MPI_Abort.
type Abort struct {
	Rank int `json:"rank"`
	Code int `json:"code"`
}

// OtherJob is a job of the same result that the report is not about.
type OtherJob struct {
	Number      int      `json:"number"`
	Command     []string `json:"command"`
	Status      Status   `json:"status"`
	Ranks       int      `json:"ranks"`
	RankSeconds float64  `json:"rank_seconds"`
}

// Note says what a report lacks, and why.
type Note struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Efficiency holds the POP metrics, each from 0 to 1.
type Efficiency struct {
	Parallel      float64 `json:"parallel"`
	LoadBalance   float64 `json:"load_balance"`
	Communication float64 `json:"communication"`
}

// Spread says how the ranks differ.
type Spread struct {
	ComputeSeconds Range `json:"compute_seconds"`
	MPISeconds     Range `json:"mpi_seconds"`
}

// Range summarises one value over the ranks.
type Range struct {
	Min     float64 `json:"min"`
	Median  float64 `json:"median"`
	Mean    float64 `json:"mean"`
	Max     float64 `json:"max"`
	MinRank int     `json:"min_rank"`
	MaxRank int     `json:"max_rank"`
}

// MPI holds the calls of all ranks, grouped in several ways.
type MPI struct {
	Functions     []Function     `json:"functions"`
	CallSites     []CallSite     `json:"call_sites"`
	Communicators []Communicator `json:"communicators"`
	Traffic       []Traffic      `json:"traffic"`
	// Incomplete says that there were other calls, which were not seen.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Estimated names the functions whose time is in part an estimate, because some of their calls were not timed.
func (m *MPI) Estimated() (names []string) {
	for _, f := range m.Functions {
		if f.UntimedCalls > 0 {
			names = append(names, f.Name)
		}
	}
	return names
}

// Totals adds up a group of calls.
type Totals struct {
	Calls         uint64   `json:"calls"`
	Seconds       float64  `json:"seconds"`
	MinSeconds    *float64 `json:"min_seconds"`
	MaxSeconds    *float64 `json:"max_seconds"`
	BytesSent     *uint64  `json:"bytes_sent"`
	BytesReceived *uint64  `json:"bytes_received"`
	// UntimedCalls are among Calls. Their part of Seconds is an estimate, and they are in neither extreme.
	UntimedCalls uint64 `json:"untimed_calls,omitempty"`
}

// Function is the calls of one MPI function.
type Function struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Totals
	// WaitingSeconds is given for the whole job and for ranks.
	WaitingSeconds *float64 `json:"waiting_seconds,omitempty"`
	// Sizes is given for the whole job only.
	Sizes []Size `json:"sizes,omitempty"`
}

// Size is a function's part in one class of message sizes.
type Size struct {
	MinBytes uint64 `json:"min_bytes"`
	MaxBytes uint64 `json:"max_bytes"`
	Totals
	MessagesSent     uint64 `json:"messages_sent"`
	MessagesReceived uint64 `json:"messages_received"`
	// BytesPerSecond is nil for calls that return before their bytes have moved.
	BytesPerSecond *float64 `json:"bytes_per_second"`
}

// CallSite is the calls of one MPI function from one place.
type CallSite struct {
	Name    string  `json:"name"`
	Caller  *string `json:"caller"`
	File    *string `json:"file"`
	Line    *int    `json:"line"`
	Module  string  `json:"module,omitempty"`
	Address string  `json:"address"`
	Totals
	WaitingSeconds *float64 `json:"waiting_seconds,omitempty"`
}

// Communicator is a communicator, with the calls on it and on its windows and files.
type Communicator struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Origin string `json:"origin,omitempty"`
	Parent string `json:"parent,omitempty"`
	// Members holds world ranks in the communicator's order; nil for one that was not recorded.
	Members []*int `json:"members"`
	// RemoteMembers is the second group of an intercommunicator.
	RemoteMembers []*int     `json:"remote_members,omitempty"`
	Seconds       float64    `json:"seconds"`
	Functions     []Function `json:"functions"`
}

// Traffic is the point-to-point messages from one rank to another.
type Traffic struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

// Sampling says what the hotspots rest on. Its sums are over ranks.
type Sampling struct {
	RateHz  int    `json:"rate_hz"`
	Samples uint64 `json:"samples"`
	// ComputeSamples fell outside MPI, and stand for ComputeSeconds of CPU time.
	ComputeSamples uint64  `json:"compute_samples"`
	ComputeSeconds float64 `json:"compute_seconds"`
	// These are the parts of it that lie outside the wall time.
	BeforeInitSeconds    float64 `json:"before_init_seconds"`
	AfterFinalizeSeconds float64 `json:"after_finalize_seconds"`
	TruncatedSamples     uint64  `json:"truncated_samples"`
	DroppedSamples       uint64  `json:"dropped_samples"`
	// Enough is false if there are too few samples to judge the hotspots by.
	Enough        bool     `json:"enough"`
	OffCPUSeconds *float64 `json:"off_cpu_seconds"`
}

// Hotspot is a function's sampled CPU time outside MPI, summed over ranks and threads.
type Hotspot struct {
	Function     string  `json:"function"`
	Module       string  `json:"module,omitempty"`
	SelfSeconds  float64 `json:"self_seconds"`
	TotalSeconds float64 `json:"total_seconds"`
	// Samples and the rest are about the self time.
	Samples   uint64  `json:"samples"`
	OverRanks *Range  `json:"over_ranks,omitempty"`
	Lines     []Line  `json:"lines,omitempty"`
	Callers   []Share `json:"callers"`
	// Kernel is nil for a function with too little self time.
	Kernel *Kernel `json:"kernel"`
	// MaybeMPI says that it cannot be told from the code of an MPI that is linked into a stripped file. It has no Kernel.
	MaybeMPI bool `json:"maybe_mpi,omitempty"`

	Counters map[string]uint64 `json:"counters"`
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

// Host is a machine on which ranks ran.
type Host struct {
	Name          string    `json:"name"`
	Ranks         int       `json:"ranks"`
	OS            string    `json:"os,omitempty"`
	Kernel        string    `json:"kernel,omitempty"`
	Architecture  string    `json:"architecture,omitempty"`
	CPUModel      string    `json:"cpu_model,omitempty"`
	PhysicalCores int       `json:"physical_cores,omitempty"`
	LogicalCPUs   int       `json:"logical_cpus,omitempty"`
	MemoryBytes   uint64    `json:"memory_bytes,omitempty"`
	Ceilings      *Ceilings `json:"ceilings,omitempty"`
}

// Rank is one process.
type Rank struct {
	Rank           int      `json:"rank"`
	Host           string   `json:"host"`
	PID            int      `json:"pid"`
	Finalized      bool     `json:"finalized"`
	WallSeconds    *float64 `json:"wall_seconds"`
	MPISeconds     *float64 `json:"mpi_seconds"`
	ComputeSeconds *float64 `json:"compute_seconds"`
	// Place is 1 for the rank with the most compute time, and FromMedianSeconds is that time less the median.
	Place             *int     `json:"place"`
	FromMedianSeconds *float64 `json:"from_median_seconds"`
	// Waiting is nil if the rank has no trace.
	Waiting         *Split     `json:"waiting"`
	Timeline        *Timeline  `json:"timeline"`
	OffCPUSeconds   *float64   `json:"off_cpu_seconds"`
	CPUSeconds      *float64   `json:"cpu_seconds"`
	PeakMemoryBytes *uint64    `json:"peak_memory_bytes"`
	Functions       []Function `json:"functions"`
	Hotspots        []Share    `json:"hotspots"`
	Threads         []Thread   `json:"threads"`

	Counters map[string]uint64 `json:"counters"`
	Metrics  *Metrics          `json:"metrics"`
	GPU      *GPUActivity      `json:"gpu,omitempty"`
	// CurrentCall is nil outside MPI. Stack may then say where the rank is, innermost first.
	CurrentCall *CurrentCall `json:"current_call"`
	Stack       []string     `json:"stack,omitempty"`
}

// Thread is one thread of a rank.
type Thread struct {
	// TID is absent from the entry that stands for all threads beyond the limit.
	TID        int     `json:"tid,omitempty"`
	Main       bool    `json:"main"`
	MPICalls   uint64  `json:"mpi_calls"`
	MPISeconds float64 `json:"mpi_seconds"`
	// MPIHelper marks a thread that MPI started for itself.
	MPIHelper bool `json:"mpi_helper,omitempty"`

	CPUSeconds          *float64 `json:"cpu_seconds"`
	QueuedSeconds       *float64 `json:"queued_seconds"`
	AllowedCPUs         string   `json:"allowed_cpus,omitempty"`
	Migrations          *uint64  `json:"migrations"`
	VoluntarySwitches   *uint64  `json:"voluntary_switches"`
	InvoluntarySwitches *uint64  `json:"involuntary_switches"`
	MinorFaults         *uint64  `json:"minor_faults"`
	MajorFaults         *uint64  `json:"major_faults"`

	Counters map[string]uint64 `json:"counters"`
	Metrics  *Metrics          `json:"metrics"`

	Hotspots []Share `json:"hotspots,omitempty"`
	// UnfinishedCall is the function that had not returned at the last observation.
	UnfinishedCall string `json:"unfinished_call,omitempty"`
	// Functions is given if several threads of the rank called MPI.
	Functions []Function `json:"functions,omitempty"`
}

// Overhead is the time that the profiler itself took, over all ranks and their whole lives.
// It leaves out the kernel's delivery of signals, and any effect on caches.
type Overhead struct {
	// Percent is the sum of the rest as a share of the ranks' time. It is an estimate.
	Percent float64 `json:"percent"`
	// WrapperSeconds is sampled. The others are measured.
	WrapperSeconds   float64 `json:"wrapper_seconds"`
	SamplingSeconds  float64 `json:"sampling_seconds"`
	CollectorSeconds float64 `json:"collector_seconds"`
}
