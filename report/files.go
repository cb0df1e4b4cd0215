package report

// IO is what the ranks did with files in their whole lives, in any view. It leaves out pipes, sockets, devices and MPI's own files.
type IO struct {
	FileUse
	Files []File `json:"files"` // longest first
}

// FileUse adds up calls on files. For POSIX and streams, they are those that reach the kernel.
type FileUse struct {
	Opens        uint64 `json:"opens"`
	Reads        uint64 `json:"reads"`
	Writes       uint64 `json:"writes"`
	Syncs        uint64 `json:"syncs"`
	BytesRead    uint64 `json:"bytes_read"`
	BytesWritten uint64 `json:"bytes_written"`

	Seconds           float64 `json:"seconds"` // the sum of the next five, over ranks and threads
	ReadSeconds       float64 `json:"read_seconds"`
	WriteSeconds      float64 `json:"write_seconds"`
	SyncSeconds       float64 `json:"sync_seconds"`
	OpenSeconds       float64 `json:"open_seconds"`       // with closing, and all else that neither moves data nor syncs
	FormattingSeconds float64 `json:"formatting_seconds"` // sampled: in fprintf and the like, on the way to or from the file
}

// IsEstimated reports whether over a twentieth of Seconds comes from samples.
func (u *FileUse) IsEstimated() bool { return u.FormattingSeconds > u.Seconds/20 }

// File is one path. Files of that path on different hosts count as one.
type File struct {
	Path  string `json:"path"` // "[other files]" stands for those beyond the limits
	Ranks []int  `json:"ranks"`
	MPIIO bool   `json:"mpi_io"` // it was opened with MPI_File_open
	FileUse
	Sizes []FileSize `json:"sizes"`
	// The ranks that spent most time on it, at most 16.
	ByRank []FileOfRank `json:"by_rank"`
}

// OtherFiles is the Path of the File that stands for those beyond the limits.
const OtherFiles = "[other files]"

// FileOfRank is one rank's use of a file.
type FileOfRank struct {
	Rank int `json:"rank"`
	FileUse
}

// FileSize is the reads and writes of a range of sizes.
type FileSize struct {
	MinBytes uint64  `json:"min_bytes"`
	MaxBytes *uint64 `json:"max_bytes"` // nil for the last range
	Reads    uint64  `json:"reads"`
	Writes   uint64  `json:"writes"`
	Seconds  float64 `json:"seconds"`
}
