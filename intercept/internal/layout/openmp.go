package layout

// MaxParallel is the capacity of the table of parallel regions. From MaxParallelWithPaths on, new rows omit the call path.
const (
	MaxParallel          = 2048
	MaxParallelWithPaths = 1536
)

// Parallel adds up the calls of a parallel region that have one call path. Times are in ticks.
type Parallel struct {
	Site   uint64 // of the call that opens it
	Body   uint64 // the function that its threads run, or 0 if that is not known
	Parent uint32 // 1 + the row of the region for which the opening thread is a worker, or 0
	Nested uint32
	// Threads is the size of its largest team.
	Threads uint64
	Calls   uint64
	Ticks   uint64
	// Busiest is the work of the busiest thread up to each barrier, and Mean that of the mean thread.
	Busiest uint64
	Mean    uint64
	// The further time in which some thread was in MPI, and in which one waited for a lock.
	MPI     uint64
	Stalled uint64
	// Worked and Spent are summed over the team: its work, MPI and locks, and all its time in the region.
	Worked uint64
	Spent  uint64
	// OpenSince, unless it is 0, is when a call that has not ended was last added to these.
	OpenSince uint64
	_         [24]byte
}

// OpenMPTotals is about all parallel regions.
type OpenMPTotals struct {
	// Open is like Header.Busy, for the regions that are not nested. The next two are its time at the start and the end of the wall time.
	Open      uint64
	OpenFirst uint64
	OpenLast  uint64
	// Alone is the part of that in teams of one thread, and MPI the time in MPI within the others.
	Alone uint64
	MPI   uint64
	Count uint32
	// Closed says that OpenLast is set.
	Closed uint32
	_      [80]byte
}

// OpenMPSection holds the parallel regions. The first row stands for all that found no room.
type OpenMPSection struct {
	Totals OpenMPTotals
	Rows   [MaxParallel]Parallel
}
