// Package trace holds the single calls of a stretch of a run, for a reader who draws or exports them.
//
// All times are on the job's clock, which is 0 when the first rank leaves MPI_Init.
package trace

import (
	"iter"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Piece is what some ranks did in a span of time. It is for one goroutine.
type Piece struct {
	Source
	Span profile.Span
	// These divide the Span. Every call of the Whole stretches is here. The Unread ones were kept too, but hold more calls than
	// one piece may: a shorter span has them. Of the stretches that were NotKept, only some long calls are known.
	Whole, Unread, NotKept []profile.Span
	// Lines are in the order of their ranks. A rank without a trace has none.
	Lines []Line
	// Names holds the tables Sites, Frames and Lines, which grow as the piece is read. All pieces of a trace share it.
	Names *breakdown.Rows
}

// Source reads a piece. A line is given by its index in Lines.
type Source interface {
	// Calls yields a line's calls in the order of time. A call is valid until the next.
	Calls(line int) iter.Seq[*Call]
	// Work appends what ran in a call's Gap, largest first. The parts add up to the gap. Their order in time is not known.
	// They are inferred if they rest on samples of other gaps, which lie between the same call sites and are about as long.
	Work(list []Part, c *Call) (parts []Part, inferred bool)
	// Peers appends the calls on the other side of a call, on any rank.
	Peers(list []Peer, c *Call) []Peer
	// Messages appends those that a call began or completed, matched or not. There are none unless the trace was asked to list them.
	Messages(list []Message, c *Call) []Message
	// Samples yields a line's samples outside MPI that lie in the Span, in the order of time.
	Samples(line int) iter.Seq[Sample]
	// Critical returns the stretches of the Span in which the critical path lies on a line, in the order of time.
	Critical(line int) []profile.Span
	// CriticalEstimated says that some of the path could not be followed back from the run's end, because the calls in between
	// were not kept or not read. It is then the chain that leads to the busiest line.
	CriticalEstimated() bool
}

// Line is a thread that calls MPI.
type Line struct {
	Rank int
	// Thread indexes the rank's Threads.
	Thread int
	// Life is that of its rank: from the end of MPI_Init to MPI_Finalize, or to the last observation.
	Life profile.Span
	// Listens says that the thread hardly does anything but wait in MPI, while another of its rank works.
	Listens bool
	// Leads marks the one line that best stands for its rank: of those that do not listen, the one with most time in MPI.
	Leads bool
	// These are how many Calls and Samples yield.
	CallCount, SampleCount int
}

// Call is one call of MPI, or a whole loop of polls.
type Call struct {
	// ID tells it from the other calls of its piece.
	ID int
	// It waited for other ranks from Entry to Ready. The rest, up to Exit, is transfer.
	Entry, Ready, Exit time.Duration
	// Between is the part of a loop of polls that lay outside MPI.
	Between time.Duration
	// Gap is the stretch of work that ends at Entry. It is empty if that is not known.
	Gap profile.Span
	// Site indexes Names.Sites.
	Site int
	// Count is the number of the program's calls that it stands for.
	Count int
	// Kind is the kind of its waiting as reports spell it, or empty if it did not wait.
	Kind string
	// Unfinished says that it had not returned at Exit, when the trace ended.
	Unfinished bool
	// Unmatched says that its other side was not kept, so it may have waited for longer than is known.
	Unmatched bool
	// Gathered marks polls that lay amid the work of the Gap. It holds only their time in MPI, as if all had come at the end.
	Gathered bool
	// Ends marks the end of its rank's Life, which is in no sum of calls: MPI_Finalize, or else an instant named EndOfTrace.
	Ends bool
}

// EndOfTrace names the call that stands for the end of a rank that did not finalize. It is there for the sake of its Gap.
const EndOfTrace = "[end of the trace]"

// Part is the time that a gap spent in one function.
type Part struct {
	// Function is a function of the program's, or one of the names below.
	Function string
	// Kind is IO, Lock or Sleep for time in such a call, and else Code.
	Kind breakdown.Kind
	Time time.Duration
	// Share is Time over the gap's length, without rounding.
	Share float64
}

// The parts of a gap that are no function.
const (
	NotSampled = "[unknown code]"
	Asleep     = "[asleep]"
	NoCore     = "[no core]"
	// OtherFunctions stands for all but the largest few.
	OtherFunctions = "[other functions]"
)

// Peer is the other side of a call. Rank, Thread and Entry identify that call in any piece.
type Peer struct {
	Role         Role
	Rank, Thread int
	Site         int
	Entry, Exit  time.Duration
}

// Message is one side of a message.
type Message struct {
	Sent bool
	// Peer is negative if it is no rank of the job, or is not known. A negative Tag is not known, or not the program's.
	Peer profile.Rank
	Tag  int
}

// Role says what a peer is to a call.
type Role uint8

// The roles.
const (
	// Sender sent a message that the call receives or probes. Each matched message is listed so, at its receiving end.
	Sender Role = iota
	// Receiver is the reverse. It may be missing if the message arrives after the piece's end.
	Receiver
	// Poster posted the receive without which a send could not end.
	Poster
	// Root is that of a broadcast or scatter.
	Root
	// Last came last to a collective.
	Last
	// Holder did anything else that the call needed, such as releasing a lock.
	Holder
)

// Sample is a sample outside MPI, with its time.
type Sample struct {
	At, CPU time.Duration
	// Frame indexes Names.Frames, and Line the Names.Lines. Line is negative if it is not known.
	Frame, Line int
}
