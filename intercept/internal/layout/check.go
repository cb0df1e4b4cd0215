package layout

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

// Checking describes CheckSection.Records.
type Checking struct {
	On         uint32
	Stopped    uint32 // the tables are full, or a call could not be followed
	Checks     uint32
	Types      uint32
	Operations uint64
}

// CheckSection is the part of the Segment that this source writes.
type CheckSection struct {
	Summary Checking
	Records [MaxChecks]Check
	Types   [MaxTypes]Datatype
}
