package layout

// Capacities of the tables.
const (
	MaxFunctions = 512
	MaxComms     = 8192 // live ones, and some that were freed
	MaxEntries   = 32768
	// MaxWithPaths is the number of entries after which new ones omit the call path, and MaxDetailed the peer too.
	MaxWithPaths = 16384
	MaxDetailed  = 28672
)

// The trace, the timeline and the regions.
const (
	// EagerBits is the size class up to which no MPI makes a send wait for its receive.
	EagerBits = 10

	MaxBins    = 128
	MaxRegions = 256
)

// What a rank waits for.
const (
	MaxLanes = 16384
	// For hangs, messages are also counted by tag. A prime separates the tags that people choose.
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

// Values of Header.Pcontrol. Auto turns to IPM when the program shows that dialect.
const (
	PcontrolAuto = iota
	PcontrolIPM
	PcontrolStandard
	PcontrolOff
)

// Values of Header.ABI.
const (
	ABIUnknown = iota
	ABIOpenMPI
	ABIMPICH
	ABIStandard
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
	ID         uint64 // equal on all members; 0 while unused
	Parent     uint64
	State      uint32
	Rank       int32
	Size       int32
	RemoteSize int32
	Origin     uint16 // the function that created it
	Side       uint16 // which group of an intercommunicator this rank is in
	_          uint32
	Name       [128]byte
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

// OffCPU is the rank's time outside MPI and off the CPU so far, and the part of it in which a thread has slept.
type OffCPU struct {
	All    uint64
	Asleep uint64
}

// Mark is how the rank stood when an event began. All are in ticks.
type Mark struct {
	Entry  uint64
	MPI    uint64
	OffCPU OffCPU
}

// Lane counts the events of one kind with one peer on one communicator. The gaps are the library's own.
type Lane struct {
	_        [8]byte
	Peer     int32 // or the tag of collectives
	Comm     uint16
	Kind     uint16
	_        [8]byte
	Sequence uint32
	TagSum   uint32
	// Numbered is the last event that was counted, and Unnumbered the last other: a probe, a receive's beginning, or another operation's end.
	Numbered   Mark
	Unnumbered Mark
	Counts     [TagClasses + 1]uint32 // the last is for negative tags
	_          [8]byte
}

// Flow is a call's part in a message or a collective, by which the other side finds it.
type Flow struct {
	Peer     int32
	Tag      int32
	Sequence uint32
	TagSum   uint32
	Request  uint32
	Kind     uint8 // the rest means nothing while it is EventNone
	Size     uint8
	Flags    uint16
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
	Posted    uint32 // the Event.Request of its receive
	Active    uint8
	_         [55]byte
}
