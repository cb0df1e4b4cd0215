// Package graph turns a job's traces into calls, and says what each call depended on. docs/internals/waiting.md gives the method.
//
// Waiting, blame, the critical path, predictions and the timeline all read this one graph, at any size of job.
package graph

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Graph is the calls of some stretches of a job. Its times are on the job's clock, which is 0 when the first rank leaves init.
// Nothing in it may be changed.
type Graph struct {
	Job *profile.Job
	// Lines are in the order of their ranks.
	Lines []Line
	// Calls holds those of each line together, in the order of time.
	Calls    []Call
	Meetings []Meeting
	// Windows are the stretches in which every call of every line is here, in order and apart. A call that overlaps one is here whole.
	Windows []profile.Span
	// Unread are the stretches that all ranks kept whole, but that Options.MostEvents left out. They are in order and apart.
	Unread []profile.Span
	// Run lasts until the last rank enters MPI_Finalize, or its trace ends.
	Run profile.Span
	// Complete says that one window holds the whole run.
	Complete bool
	// LongFrom is the length from which every call is here, wherever it fell, with the gaps and calls that led to it. It is 0 in a complete graph.
	LongFrom time.Duration
	// ClockError is the most by which two hosts' clocks may be misaligned.
	ClockError time.Duration
	// Messages is empty unless Options.Messages asks for it.
	Messages []Message

	needs        []Need
	order        []CallID
	messageParts []partInMessage // in the order of their calls
	leads        []leadOfCall
	// leadOf holds each call's index in leads, plus 1, or else 0. It is nil in a complete graph.
	leadOf []int32
}

// CallID indexes Graph.Calls.
type CallID int32

// NoCall stands for a call that is not in the graph.
const NoCall CallID = -1

// Line is the work of one thread that calls MPI, or of all of a rank's if they take turns at that.
type Line struct {
	Process *profile.Process
	// Thread indexes Process.Threads. A line that is Shared has the calls of the rank's other threads too.
	Thread int
	Shared bool
	// Its calls are those from First up to End.
	First, End CallID
	// Start is when its rank left init. Only the calls say when a later thread began.
	Start time.Duration
	// Listens says that the thread hardly does anything but wait in MPI, while another of its rank works. Its waiting costs nothing.
	Listens bool
	// Samples are the thread's samples outside MPI, at least in the windows and in the leads of the calls that are Alone.
	// They are in the order of time, on the job's clock. Those of threads that never call MPI are here only where the line waited for them meanwhile.
	// Its time on files, in locks and asleep has samples too, and then counts as work and not as OffCPU.
	Samples []profile.Moment
	// OwnFileCalls holds the calls of MPI-IO that lie in its rank's gaps. Only a rank's main line has any.
	OwnFileCalls []profile.Span

	// ofTeam is the time of those samples, and teamShare the part of those threads' work that so counts as the line's.
	ofTeam    time.Duration
	teamShare float64
	// Holders gives those of its Samples that wait for a lock the stack of another thread, which has worked meanwhile.
	Holders map[profile.Moment]int
	// inGaps says which of the timed states count as the line's work.
	inGaps [profile.States]bool
}

// Flags is a set of facts about a call.
type Flags uint16

// The flags.
const (
	// AfterUnknown says that calls may be missing before this one, so the time since the line's call before is not known to be work.
	AfterUnknown Flags = 1 << iota
	// Alone marks a call that lies in no window, and was kept for its length or that of its lead, or because its gap or the next reaches into one.
	Alone
	// Unfinished marks a call that had not returned when its trace ended.
	Unfinished
	// Slept says that the thread gave up its core of its own accord during OffCPU. Otherwise it was ready to run.
	Slept
	// Unmatched says that the other side of one of its operations is not in the graph, so it may have waited for longer than is known.
	Unmatched
	// Wildcard says that it took whichever message or request came first.
	Wildcard
	// Finalize marks MPI_Finalize, which lasts until the last rank has entered it.
	Finalize
	// Closing marks the end of the trace of a rank that did not finalize. It is no call: its Count is 0, and its Function None.
	// It gives the rank's last work a gap, and Unfinished calls something to wait for.
	Closing
	// Loop marks a loop of polls that waited, and Dozed one that mostly slept between them.
	Loop
	Dozed
	// Gathered marks polls that lay amid work. The call holds only their time in MPI, as if all had come at the end. The work is in its gap.
	Gathered

	// communicates marks a call that takes part in a message or a collective.
	communicates
	// preempted says that the thread also lost its core against its will during OffCPU.
	preempted
	// onlyLead is what HasLead reports.
	onlyLead
)

// Call is one call of MPI, or a whole loop of polls that waited, up to the call that ended it.
// The time from its line's call before to its Entry is its gap, in which the program worked.
type Call struct {
	Entry, Exit time.Duration
	// Ready is when the last of its Needs came, from Entry to Exit. The call waited until then, and the rest is transfer.
	// An Unfinished call whose other side never came waited until its Exit. Gathered polls never wait.
	Ready time.Duration
	// OffCPU is the part of its gap in which the thread was off the CPU. For a call that is Alone or has only a lead, it is that of its lead.
	OffCPU time.Duration
	// Between is the part from Entry to Exit that lay outside MPI, among the polls of a Loop.
	Between time.Duration

	Line int32
	// These are indexes as in a profile.Event.
	Function, Site, Comm, Region int32
	// Count is the number of the program's calls that it stands for.
	Count uint32
	Flags Flags
	// Kind is the kind of its waiting, if it waited.
	Kind WaitKind

	firstNeed, endNeed int32
	stands             float32
}

// Has reports whether the call has all of the wanted flags.
func (c *Call) Has(wanted Flags) bool { return c.Flags&wanted == wanted }

// Waited returns for how long the call waited for other ranks.
func (c *Call) Waited() time.Duration { return c.Ready - c.Entry }

// Overslept returns for how long a loop slept on after what it waited for had come. That is neither waiting nor transfer.
func (c *Call) Overslept() time.Duration {
	if !c.Has(Dozed) || c.Exit == c.Entry {
		return 0
	}
	return time.Duration(float64(c.Exit-c.Ready) * min(float64(c.Between)/float64(c.Exit-c.Entry), 1))
}

// Transfer returns the time that the call took once nothing kept it waiting.
func (c *Call) Transfer() time.Duration { return c.Exit - c.Ready - c.Overslept() }

// WaitKind is a kind of waiting.
type WaitKind uint8

// The kinds.
const (
	Collective WaitKind = iota
	LateRoot
	EarlyReduce
	LateSender
	LateReceiver
	Request
	Polling
	OneSided
	AtFinalize
)

// String returns the kind as reports spell it.
func (k WaitKind) String() string {
	return [...]string{"collective", "late-root", "early-reduce", "late-sender", "late-receiver", "request", "polling", "one-sided", "finalize"}[k]
}

// Need is something without which a call cannot return: the entry of another call, or of all calls of a meeting.
// It is listed whether or not it came late, since it may in a replay. It never comes after the Exit of the call that has it.
type Need struct {
	// On is a CallID, or with OnMeeting an index of Graph.Meetings.
	On   int32
	Kind NeedKind
}

// NeedKind says why a call needs another.
type NeedKind uint8

// The kinds.
const (
	OnMessage  NeedKind = iota // the other call sent a message that this one receives or probes
	OnReceiver                 // the other call posted or served the receive without which this send could not end
	OnRoot                     // the other call is the root's, in a broadcast or scatter
	OnMeeting
	OnOther // such as the release of a lock
)

// Needs returns what a call depended on.
func (g *Graph) Needs(c *Call) []Need { return g.needs[c.firstNeed:c.endNeed] }

// Meeting is the calls by which the members enter one collective, or MPI_Finalize.
type Meeting struct {
	Members []CallID
	// Last is the member that came last.
	Last CallID
}

// Awaited returns the call whose entry meets a need.
func (g *Graph) Awaited(n Need) CallID {
	if n.Kind == OnMeeting {
		return g.Meetings[n.On].Last
	}
	return CallID(n.On)
}

// Gap returns the stretch of work before a call. It is empty if that is not known.
func (g *Graph) Gap(id CallID) profile.Span {
	c := &g.Calls[id]
	switch line := &g.Lines[c.Line]; {
	case c.Has(AfterUnknown):
		return profile.Span{From: c.Entry, To: c.Entry}
	case id == line.First:
		return profile.Span{From: min(line.Start, c.Entry), To: c.Entry}
	}
	return profile.Span{From: g.Calls[id-1].Exit, To: c.Entry}
}

// Stands returns how much of the run's waiting one second of a call's stands for. That is 1 in a complete graph.
// Summed with these factors, the waiting of all calls estimates that of the whole run.
func (g *Graph) Stands(id CallID) float64 {
	if g.Complete {
		return 1
	}
	return float64(g.Calls[id].stands)
}

// Order returns all calls such that each comes after its line's call before it, and after the calls that precede,
// on their own lines, those whose entries it needs. So a replay can work out each call's exit in this order.
func (g *Graph) Order() []CallID { return g.order }
