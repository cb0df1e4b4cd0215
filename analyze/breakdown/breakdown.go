// Package breakdown holds the rows that a report's sums are made of, by rank, thread and region,
// for a reader who narrows the report afterwards.
package breakdown

import (
	"iter"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Rows is a report's rows and the tables that they index, which grow as the rows are read. It is for one goroutine.
type Rows struct {
	Source
	// Processes are behind the report's Ranks, and narrowed as it is. They must not be changed.
	Processes []*profile.Process
	// Frames is a tree of calls, in which a caller precedes its callees.
	Frames []Frame
	Lines  []profile.Frame
	Sites  []Site
	// Scopes holds each set of regions that some time lies in.
	Scopes [][]string
}

// Source reads the rows of one rank, given its index in the report's Ranks.
type Source interface {
	// Calls yields its calls, and then its waiting. A row is valid until the next.
	Calls(rank int) iter.Seq[*Call]
	// Samples yields its sampled CPU time, then the time for which it was blocked,
	// and then an estimate of the rest of its time off the CPU, which is in no region.
	Samples(rank int) iter.Seq[Sample]
	// Spans returns its time in each region. The waiting is 0 if it has no trace.
	Spans(rank int) []Span
}

// Site is the user's own frame behind calls of an MPI function. What is not known is zero.
type Site struct {
	Name   string `json:"name"`
	Caller string `json:"caller"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Module string `json:"module"`
	// Through is what the frame has called, if a library lies between it and MPI.
	Through string `json:"through"`
	// Address is given where Line is not.
	Address string `json:"address"`
	// OnFile says that the function is of MPI-IO. What is not waiting in it is then time on a file, and no transfer.
	OnFile bool `json:"on_file,omitempty"`
}

// Call is a row of MPI calls, or the waiting in some. Waiting is not known by thread or size.
type Call struct {
	profile.Call // its Thread and Site are replaced by the following
	// Thread indexes the rank's Threads, or is negative if that is not known.
	Thread, Scope, Site int
	// Communicator is an ID, or 0.
	Communicator uint64
	// Moved is the bytes that the call's time was spent on. It is 0 for a call that returns before they move.
	Moved          uint64
	WaitingSeconds float64
	// Blind says that no bytes are known, and Unsized that those received are not.
	Blind, Unsized bool
}

// Span is a rank's time in one region, nested regions included.
type Span struct {
	Region                                  string
	WallSeconds, MPISeconds, WaitingSeconds float64
	// BetweenPollsSeconds is waiting too, but lies outside MPI.
	BetweenPollsSeconds float64
	// FileSeconds is the time in MPI-IO that is no waiting.
	FileSeconds float64
}

// Frame is a function as one chain of callers reaches it.
type Frame struct {
	// Caller indexes Frames, or is profile.None.
	Caller   int
	Function string
	Kind     Kind
}

// Kind says what a frame stands for.
type Kind string

// The kinds.
const (
	Code   Kind = "code"
	MPI    Kind = "mpi"
	OffCPU Kind = "off-cpu"
	Remark Kind = "remark" // in place of frames that are not known
	// These end a path on which a thread was blocked.
	IO    Kind = "io"
	Lock  Kind = "lock"
	Sleep Kind = "sleep"
)

// Sample is the time in which a frame was the innermost.
type Sample struct {
	// Thread indexes the rank's Threads, and Line the Lines. Each is negative if it is not known.
	Thread, Scope, Frame, Line int
	Seconds                    float64
}
