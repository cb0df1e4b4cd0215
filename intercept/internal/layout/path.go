package layout

// Catalogs of call paths and of Python's code.
const (
	// MaxRecords bounds the number of a record, which starts from 1.
	MaxRecords   = 1 << 15
	CatalogSlots = 2 * MaxRecords
	CatalogWords = 1 << 18
	// RecordHead is the words before a record's content: its hash, and its size in bytes.
	RecordHead = 2
)

// A call site is a return address in its low AddressBits. The bits above hold a module's index, or PathTag and the number of a Path.
const (
	AddressBits = 48
	PathTag     = MaxRecords
	// MaxPathFrames is how many of a path's innermost native frames are kept.
	MaxPathFrames = 128
)

// Catalog holds records that never change, each once. Any thread or signal handler may add one.
type Catalog struct {
	Count uint32
	Used  uint32 // words
	// Starts holds the first word of each record's content, or 0 until that is written.
	Starts [MaxRecords]uint32
	Slots  [CatalogSlots]uint16 // the library's index by hash
	Words  [CatalogWords]uint64
}

// Path is the record of the way to an MPI call. Its frames follow, innermost first. They are
// PathFrames, or PythonFrames if it adds those to another path.
type Path struct {
	Site   uint64 // without a path
	Native uint16 // the number of that other path, or 0
	Frames uint16
	Cut    uint32 // there are further frames, or they could not be unwound
}

// PathFrame is a native frame. A height is an address on the stack, less that of the wrapper's frame or a sample's stack pointer.
type PathFrame struct {
	Site   uint64 // the return address into it
	Height uint64 // of its stack pointer
}
