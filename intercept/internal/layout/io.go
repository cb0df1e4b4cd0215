package layout

// Capacities of the table of files.
const (
	MaxFiles = 4096
	// MaxInputFiles is the number of files after which only written ones get a record.
	MaxInputFiles = 3072
	FileNameBytes = 512 << 10
	// FileSizeClasses divides transfers by powers of 4: class k is below 4^k bytes, and the last has no end.
	FileSizeClasses = 16
)

// The kinds of call on a file. The first two index File.Transfers.
const (
	FileRead = iota
	FileWrite
	FileSync
	FileOpen
	FileCallKinds
)

// Transfers adds up the reads or the writes of a file, by size class.
type Transfers struct {
	Bytes uint64
	Calls [FileSizeClasses]uint64
	Ticks [FileSizeClasses]uint64
}

// File is all that a process did with one path.
type File struct {
	Hash      uint64
	NameStart uint32 // in FileSection.Names
	NameSize  uint32
	ByMPI     uint64 // it was opened with MPI_File_open
	Opens     uint64
	Syncs     uint64
	SyncTicks uint64
	OpenTicks uint64 // opening, closing, and all else that neither moves data nor syncs
	Transfers [2]Transfers
}

// FileTotals adds up all files that are not ByMPI.
type FileTotals struct {
	Calls [FileCallKinds]uint64
	Ticks [FileCallKinds]uint64
	Bytes uint64
}

// WallFiles holds the totals at the start of the wall time and, once Closed is set, at its end.
type WallFiles struct {
	First  FileTotals
	Last   FileTotals
	Closed uint64
}

// FileSection lists files. The first record has no name, and stands for all that found no room.
type FileSection struct {
	Count uint32
	Used  uint32 // bytes of Names
	Wall  WallFiles
	Files [MaxFiles]File
	Names [FileNameBytes]byte
}
