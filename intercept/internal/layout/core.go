package layout

// Capacities of the tables.
const (
	MaxThreads = 1024 // the last record stands for all later threads
	MaxModules = 1024
)

// Values of Header.Clock.
const (
	ClockMonotonic = iota
	ClockTSC
)

// Values of Header.State.
const (
	StateLoaded = iota
	StateInitializing
	StateRunning
	StateFinalizing
	StateFinalized
	StateAborted
)

// Indexes of Header.Lost.
const (
	LostReceives  = iota // freed before they completed, or with an empty status
	LostRequests         // not tracked, for lack of memory
	LostArguments        // Fortran calls that never reached the C interface
	LostSymbols          // functions that could not be redirected
	LostCalls            // to another MPI library than the profiled one
	LostComms            // that got no record
	LostEvents           // that could not be numbered
	LostRegions          // too many, or nested too deeply
	LostKinds
)

// Header.Busy holds the number of threads inside MPI in its low BusyBits bits.
// The rest is the time in which there was one, in units of 1<<BusyShift ticks,
// less the start of the current stretch if one is open.
const (
	BusyBits  = 12
	BusyShift = 4
)

// Messages to the collector. Each is one byte, and is answered by the same
// byte followed by any text that the user should see.
const (
	MessageHello = 'H' // carries the descriptor of the Segment, and then any of the process's memory
	MessageDone  = 'D' // the sender has finalised or is exiting
	MessageAbort = 'A' // the job is about to be killed
	MessageDrain = 'U' // code is about to be unloaded: read the samples now
	MessageWake  = 'W' // the same, because a ring is filling; it gets no answer
	MessageSync  = 'S' // from `run`: answer when the result is written
	// MessageBanner goes the other way, before the answer to MessageDone. It is followed
	// by a byte with the descriptor 1 or 2, and by text to write there as it is.
	MessageBanner = 'B'
)

// Header holds the facts of the whole process. Times are in ticks.
type Header struct {
	Magic         uint64
	AnchorTicks   uint64 // the same instant as AnchorNanos
	AnchorNanos   uint64 // CLOCK_MONOTONIC
	InitStart     uint64
	InitEnd       uint64
	FinalizeStart uint64 // or the start of MPI_Abort
	FinalizeEnd   uint64
	Clock         uint32
	ABI           uint32
	State         uint32
	Rank          int32
	Size          int32 // 0 while the rank is unknown
	AbortCode     int32
	Entries       uint32
	Threads       uint32
	Comms         uint32
	Modules       uint32
	PID           uint32 // in the process's own namespace, as Thread.TID is
	Rings         uint32
	Rate          uint32 // samples for each second of CPU time, or 0
	Unloads       uint32 // advanced whenever code has been unloaded
	Exited        uint32 // it has called exit
	Pcontrol      uint32
	Lost          [LostKinds]uint64
	Library       [256]byte
	Regions       uint32
	Region        uint32 // the current one
	RegionStart   uint64 // when it became that, or 0
	RegionBusy    uint64 // the rank's time in MPI by then
	Announce      uint32 // set by the collector: a new thread wakes it, to get its counters
	Concurrent    uint32 // threads may be in MPI together
	Lanes         uint32
	Requests      uint32
	NullRequest   uint64
	WrapperNanos  uint64 // the weight of the samples that fell in the library's code
	HandlerNanos  uint64 // CPU time spent taking samples
	Merges        uint32 // odd while the rows of freed communicators are being merged
	_             [68]byte
	Busy          uint64 // alone in its cache lines: every thread writes it
	_             [120]byte
}

// Usage is what the kernel had charged to a thread when it ended.
type Usage struct {
	CPUNanos            uint64
	MinorFaults         uint64
	MajorFaults         uint64
	VoluntarySwitches   uint64
	InvoluntarySwitches uint64
	Migrations          int64 // or -1
	QueuedNanos         int64 // spent waiting for a CPU, or -1
	_                   [8]byte
	Allowed             [16]uint64 // a mask of CPUs
}

// Thread describes one thread.
type Thread struct {
	// Busy is the time in MPI between init and finalize that Header.Busy lacks.
	Busy uint64
	// CallStart is non-zero during a call, which the other Call fields describe.
	CallStart    uint64
	CallSite     uint64
	CallPeer     int32
	CallComm     uint16
	CallFunction uint16
	CallClock    uint32 // one of the Counts constants
	TID          uint32
	// FoldedCalls and FoldedTicks are this thread's part of Segment.Totals.
	FoldedCalls uint64
	FoldedTicks uint64
	Helper      uint32 // MPI started it during init
	Ended       uint32 // Usage is filled in
	// These are set only by the calls that have them.
	CallTag      int32
	CallSource   int32 // of a call that also sends
	CallSendTag  int32
	CallRequests int32  // how many are in its Awaited
	PythonState  uint64 // the address of its PyThreadState, when that was last looked for
	PythonOwner  uint64 // its pthread_t, which a state that is still its own holds
	Polls        Polls
	Usage        Usage
}

// Values of Thread.CallClock: where a call's time counts as the rank's MPI time.
const (
	CountsNowhere = iota // outside init and finalize, or inside another call
	CountsInThread
	CountsInHeader
)

// Module is an object on the way to an MPI call. Its addresses have the tag of its call sites.
type Module struct {
	Bias        uint64
	Start       uint64
	End         uint64
	BuildIDSize uint64
	BuildID     [32]byte
	Path        [960]byte
}
