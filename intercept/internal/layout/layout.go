// Package layout defines the memory that a rank shares with its collector.
//
// The C header is generated from these types, with an assertion on every size
// and offset. The layout is private to one build: results never contain it.
// Fields are ordered so that neither language adds padding.
package layout

// Capacities of the tables. They bound the memory of a rank; pages that are
// never used are never allocated.
const (
	MaxFunctions = 512
	MaxThreads   = 1024 // the last record stands for all later threads
	MaxComms     = 8192 // live ones, and those that the trace refers to
	MaxModules   = 1024
	MaxEntries   = 16384
	// MaxDetailed is the number of entries after which new ones omit the peer.
	MaxDetailed = 12288
)

// Sampling. Each live thread writes to a ring of its own, which lies behind the Segment.
const (
	MaxRings = 512
	RingSize = 1 << 20
	// RingsOffset is a multiple of every page size.
	RingsOffset = 45 << 18
	// A sample holds the innermost InnerStack bytes of a stack, or as many as the
	// collector asks for; the outermost OuterStack; and windows in between.
	InnerStack    = 20 << 10
	MaxInnerStack = 224 << 10
	OuterStack    = 12 << 10
	MaxWindows    = 8
	WindowSize    = 4 << 10

	DefaultRate = 100
	MaxRate     = 1000
	// LateSamples is how many samples after finalize are worth writing the result again.
	LateSamples = 4
)

// Pairs of snapshots, from which the collector replays what a thread did in between.
const (
	MaxSpans = 32
	// MaxPages pages of PageSize come with the first snapshot.
	MaxPages = 8
	PageSize = 4096
	// SnapshotStack is the bytes of stack in a snapshot, from the red zone up.
	SnapshotStack = 16 << 10
)

// Values of Plan.Trigger: what brings the second snapshot about.
const (
	TriggerNone = iota
	TriggerPerf
	TriggerTick
)

// Values of Pair.State. The collector makes a ready pair free.
const (
	PairFree = iota
	PairBegun
	PairReady
)

// The trace, the timeline and the regions.
const (
	// A rank keeps JobEvents divided by the size of its world, within these bounds.
	MaxEvents = 4096
	MinEvents = 256
	JobEvents = 1 << 17
	// EventRun consecutive events share their lot.
	EventRun = 4
	// EagerBits is the size class up to which no MPI makes a send wait for its receive.
	EagerBits = 10

	MaxBins    = 128
	MaxRegions = 256
)

// Values of Event.Kind, and bits of Event.Part. Package profile describes them.
const (
	EventNone = iota
	EventSend
	EventReceive
	EventAll
	EventFromRoot
	EventToRoot
	EventLoose
	EventAccess
	EventFinalize

	PartBegins = 1
	PartEnds   = 2
)

// What a rank waits for.
const (
	MaxLanes = 16384
	// Messages are numbered apart by tag, since tags can overtake each other. A prime
	// separates the tags that people choose, and two more classes take the negative ones.
	TagClasses = 13
	// The first MaxRequests that are pending at once can be seen, and the first MaxAwaited of a call's.
	MaxRequests = 4096
	MaxAwaited  = 64
	// A collective's tag is 0 if it blocks, and this if it does not. Persistent ones have their own, from the next on.
	TagOfNonBlocking   = 3
	FirstPersistentTag = 16
)

// Values of Request.Awaits: what it will deliver.
const (
	AwaitsNothing = iota
	AwaitsMessage
	AwaitsReply      // the receiving half of MPI_Isendrecv
	AwaitsPartitions // a message whose size is known beforehand
	AwaitsData       // from a file
)

// The check of arguments. Package profile describes the kinds and the flags.
const (
	MaxChecks = 16384
	MaxTypes  = 1024
	MaxRuns   = 12

	CheckSend       = 1
	CheckReceive    = 2
	CheckCollective = 3
	CheckBlockOut   = 4
	CheckBlockIn    = 5

	CheckLoose = 1
	CheckLast  = 2
)

// Activity on GPUs.
const (
	MaxDevices = 16
	// MaxKernels have names of up to LongestKernel bytes, and KernelNames in all. The first stands for all others.
	MaxKernels    = 2048
	LongestKernel = 4096
	KernelNames   = 384 << 10
	// CopyKinds is one more than CUPTI's last.
	CopyKinds = 11
)

// Values of GPU.State. The collector answers MessageGPU with one of the five after the first.
const (
	GPUUnused     = iota
	GPUFound      // GPU.Path names CUPTI
	GPUPassedOver // only MPI seems to use CUDA
	GPUMissing
	GPUHeld       // by another tool, or by the program
	GPUCrashes    // in a trial
	GPUUnloadable // GPU.Text says why
	GPUUnknown    // GPU.Version is
	GPURefused    // GPU.Text has CUPTI's error
	GPUOverlooked // there was a context, although nothing was traced
	GPUTracing
)

// Values of Header.Pcontrol. Auto turns to IPM when the program shows that dialect.
const (
	PcontrolAuto = iota
	PcontrolIPM
	PcontrolStandard
	PcontrolOff
)

// Values of Header.Clock.
const (
	ClockMonotonic = iota
	ClockTSC
)

// Values of Header.ABI.
const (
	ABIUnknown = iota
	ABIOpenMPI
	ABIMPICH
	ABIStandard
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

// Values of Key.Peer that are no world rank.
const (
	PeerNone    = -1
	PeerAny     = -2
	PeerNull    = -3
	PeerOutside = -4
	PeerFolded  = -5
)

// Values of Key.Comm and Key.Size that are no index.
const (
	CommNone   = 0xFFFF
	CommFolded = 0xFFFE
	SizeNone   = 0xFF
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
	MessageGPU   = 'G' // CUDA is starting: set GPU.State and GPU.Path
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
	CallRequests int32 // how many are in its Awaited
	Usage        Usage
}

// Ring describes a queue of samples. Positions only grow.
type Ring struct {
	Head    uint64
	Dropped uint64 // samples for which there was no room
	// The collector writes the rest.
	Tail   uint64
	Wanted [MaxWindows]uint64 // addresses of windows, or 0
	Inner  uint64             // bytes, if more than InnerStack
	_      [32]byte
}

// Sample starts each record of a ring. The stack's bytes follow, part by part.
type Sample struct {
	Size     uint32 // of the whole record
	Thread   uint16
	Function uint16 // 1 + the MPI function that the thread was in, or 0
	State    uint8
	Blocked  uint8 // the thread was waiting for a GPU
	// Overlaps says that an MPI call of some thread was being timed, or that this thread is MPI's.
	Overlaps  uint8
	Region    uint8
	Unloads   uint32
	CPUNanos  uint64 // used by the thread since its last sample
	Nanos     uint64 // CLOCK_MONOTONIC
	Ticks     uint64
	Wrapper   uint64 // the stack below this address belongs to the MPI call
	PC        uint64
	Registers [32]uint64 // by DWARF number
	Starts    [MaxWindows + 2]uint64
	Sizes     [MaxWindows + 2]uint32
}

// Span asks for pairs that start in a piece of code. Times are in nanoseconds.
type Span struct {
	Start uint64
	End   uint64
	// Interval is the CPU time in that code for each pair, or 0 for none, and Length that of a pair.
	Interval uint64
	Length   uint64
}

// Plan is written by the collector.
type Plan struct {
	Trigger uint32
	Count   uint32
	Other   Span // for code in no span that seems to be hot
	Spans   [MaxSpans]Span
	Pages   [MaxPages]uint64 // addresses, up to the first 0
}

// Snapshot is the state of a thread on x86-64.
type Snapshot struct {
	PC            uint64
	Flags         uint64
	ThreadPointer uint64
	Registers     [16]uint64 // as instructions number them
	Vectors       [512]byte  // 16 of 32 bytes
	StackStart    uint64
	StackSize     uint64
	Stack         [SnapshotStack]byte
}

// Pair is two snapshots of a thread that ran undisturbed for Nanos in between.
type Pair struct {
	State    uint32
	Region   uint32
	Nanos    uint64
	Stalled  uint64 // nanoseconds that all pairs so far have cost the process
	Unloads  uint64
	First    Snapshot
	Second   Snapshot
	Captured uint64 // how many of the pages could be read
	Pages    [MaxPages]uint64
	Content  [MaxPages * PageSize]byte
}

// Values of Thread.CallClock: where a call's time counts as the rank's MPI time.
const (
	CountsNowhere = iota // outside init and finalize, or inside another call
	CountsInThread
	CountsInHeader
)

// Key says what an Entry counts.
type Key struct {
	Site     uint64
	Peer     int32
	Comm     uint16
	Function uint16
	Thread   uint16 // the thread that made the call
	Writer   uint16 // 1 + the only thread that updates the entry; 0 while unused
	Size     uint16 // bit length of the message's size
	Region   uint16
}

// Counts is what is added up for each Key.
type Counts struct {
	Calls            uint64
	Timed            uint64
	Ticks            uint64
	MinInverted      uint64 // ^minimum, so that zero is the identity
	Max              uint64
	BytesSent        uint64
	BytesReceived    uint64
	MessagesSent     uint64
	MessagesReceived uint64
}

// Entry is one row of the call table, padded so that threads share no cache line.
type Entry struct {
	Key    Key
	Counts Counts
	_      [32]byte
}

// Values of Comm.State.
const (
	CommLive = iota
	CommFreed
	CommMerged // its calls are those of the record whose ID is MergedComms

	// MergedComms is even, and so no communicator's ID.
	MergedComms = 2
)

// Comm describes one rank's view of a communicator.
type Comm struct {
	ID     uint64 // equal on all members; 0 while unused
	Parent uint64
	// FirstSequence is the number of the first event in each of its lanes.
	FirstSequence uint32
	State         uint32
	Rank          int32
	Size          int32
	RemoteSize    int32
	Origin        uint16 // the function that created it
	Side          uint16 // which group of an intercommunicator this rank is in
	Name          [128]byte
}

// Module is an object from which MPI was called. Its addresses have the tag of its call sites.
type Module struct {
	Bias        uint64
	Start       uint64
	End         uint64
	BuildIDSize uint64
	BuildID     [32]byte
	Path        [960]byte
}

// SpanBits is the precision of an Event's shorter fields. The bits above say how far those are shifted.
const SpanBits = 26

// Event is a call's part in one message or collective. Times are in ticks.
type Event struct {
	Entry    uint64
	Duration uint64
	Site     uint64
	// Since the last event of its lane began, these four have passed.
	Earlier  uint32 // up to the end of a synchronising collective, if there has been one since
	Previous uint32 // else in that event
	MPI      uint32 // in other calls
	Compute  uint32
	// Contended is the part of Compute without a core, and Between the part of Duration between polls.
	Contended uint32
	Between   uint32
	Visit     uint32 // for how long before Entry the thread had been in and out of MPI
	Sequence  uint32
	Peer      int32
	Tag       int32
	Comm      uint16
	Function  uint16
	Region    uint8
	Kind      uint8
	Part      uint8
	Size      uint8
}

// Trace holds the events that are kept, in the order in which their calls returned.
type Trace struct {
	Version uint32 // odd while events are being dropped
	Count   uint32
	// Threshold is the weight from which an event is sure to be kept, or 0 while all are.
	Threshold uint64
	Events    [MaxEvents]Event
}

// Timeline holds the rank's time in MPI up to the end of each bin. Bins start at Header.InitEnd.
type Timeline struct {
	Version uint32 // odd while bins are being merged
	Count   uint32
	Width   uint64
	Busy    [MaxBins]uint64
}

// Region is a nesting of names, or a pause within one. The first stands for none.
type Region struct {
	Entries uint64
	// Wall and Busy are its finished stretches, without those of its children.
	Wall   uint64
	Busy   uint64
	Parent uint16
	Paused uint16
	Name   [100]byte
}

// Awaited holds the handles that a thread's call is to complete, as MPI lays them out.
type Awaited struct {
	Handles [MaxAwaited]uint64
}

// Lane counts the events of one kind with one peer on one communicator. The gaps are the library's own.
type Lane struct {
	_        [8]byte
	Peer     int32
	Comm     uint16
	Kind     uint8
	OnlyEnds uint8
	_        [76]byte
	Counts   [TagClasses + 2]uint32
}

// Flow is a call's part in a message or a collective, by which the other side finds it.
type Flow struct {
	Peer     int32
	Tag      int32
	Sequence uint32
	Kind     uint8 // the rest means nothing while it is EventNone
	Size     uint8
}

// Request is one that has not completed, while it is Active.
type Request struct {
	_         [8]byte
	Handle    uint64
	IsMessage uint32
	_         [12]byte
	Key       Key
	Flow      Flow
	Awaits    uint32
	Source    int32
	Tag       int32
	Active    uint8
	_         [51]byte
}

// Check is the arguments of Repeat calls in a row on one channel. Types are 1 + an index, or 0.
type Check struct {
	Site     uint64
	Count    int64
	Count2   int64
	Peer     int32
	Tag      int32 // or a collective's root
	Comm     uint16
	Function uint16
	Type     uint16
	Type2    uint16
	Kind     uint8
	Op       uint8
	Flags    uint8
	_        [5]byte
	Repeat   uint64
}

// Run is elements of one predefined datatype.
type Run struct {
	Type  uint64
	Count uint64
}

// Datatype is a signature: its runs, over and over, up to so many elements. Without any, that is not known.
type Datatype struct {
	Size       uint64
	Elements   uint64
	Length     uint32
	Predefined uint32
	Runs       [MaxRuns]Run
	Name       [64]byte
}

// Checking describes Segment.Checks.
type Checking struct {
	On         uint32
	Stopped    uint32 // the tables are full, or a call could not be followed
	Checks     uint32
	Types      uint32
	Operations uint64
}

// Work adds up kernels or copies. Those that were not Timed had not ended, or lacked room on the device.
type Work struct {
	Calls       uint64
	Timed       uint64
	Nanos       uint64
	MinInverted uint64
	Max         uint64
	Bytes       uint64
}

// Kernel is all launches of one function.
type Kernel struct {
	Work Work
	Name uint64 // an offset in Segment.KernelNames
}

// Device holds the nanoseconds for which a GPU worked for the process, in bins that start at Origin.
type Device struct {
	Version uint32 // odd while bins are being merged
	Named   uint32
	Origin  uint64 // CLOCK_MONOTONIC, or 0 for a device that has done nothing
	Width   uint64
	// Guessed is the part of Busy from records that came too late to be compared with the others.
	Guessed uint64
	// Misplaced counts records with times from some other clock.
	Misplaced uint64
	Busy      [MaxBins]uint64
	UUID      [16]byte
	Bus       [16]byte
	Name      [128]byte
}

// GPU holds what CUPTI has reported.
type GPU struct {
	State   uint32
	Version uint32
	InMPI   uint32 // it was MPI that started CUDA
	Joined  uint32 // CUDA had started before we came
	Devices uint32
	Kernels uint32
	Failed  uint64 // CUPTI has given up
	Paused  uint64 // how often tracing has paused, because CUPTI held too many records
	Records uint64
	Dropped uint64
	// Opened and Closed bound the rank's wall time on CLOCK_MONOTONIC, once they are not 0.
	Opened uint64
	Closed uint64
	// Blocked is like Header.Busy, for threads that wait for a GPU. The next two are its ticks at those instants.
	Blocked      uint64
	BlockedFirst uint64
	BlockedLast  uint64
	// Copies is indexed by twice CUPTI's kind, plus 1 for pageable memory.
	Copies [2 * CopyKinds]Work
	Text   [256]byte
	Path   [1024]byte
}

// Segment is the whole shared memory of a process.
type Segment struct {
	Header   Header
	Threads  [MaxThreads]Thread
	Totals   [MaxFunctions]Counts // by function, for calls that got no entry
	Entries  [MaxEntries]Entry
	Comms    [MaxComms]Comm
	Modules  [MaxModules]Module
	Rings    [MaxRings]Ring
	Timeline Timeline
	Regions  [MaxRegions]Region
	Trace    Trace
	Plan     Plan
	Pair     Pair

	GPU         GPU
	Devices     [MaxDevices]Device
	Kernels     [MaxKernels]Kernel
	KernelNames [KernelNames]byte

	Awaited  [MaxThreads]Awaited
	Lanes    [MaxLanes]Lane
	Requests [MaxRequests]Request
	Checking Checking
	Checks   [MaxChecks]Check
	Types    [MaxTypes]Datatype
}
