package report

// Unseen says that a job made MPI calls which the profiler did not see. The report then has no
// share of MPI, balance or waiting, and its calls, bytes and times in MPI are of the other calls only.
type Unseen struct {
	// Ranks are those with evidence. Another may have made such calls too briefly to be sampled.
	Ranks []int       `json:"ranks"`
	Cause UnseenCause `json:"cause"`
	// Module is the file that holds the MPI, if that is known.
	Module string `json:"module,omitempty"`
	// Samples fell in Functions, outside any call that was seen.
	Samples   uint64  `json:"samples"`
	Functions []Share `json:"functions"`
	// Calls went to a second MPI library.
	Calls uint64 `json:"calls,omitempty"`
	// Message gives the evidence, the likely cause and the fix in one sentence.
	Message string `json:"message"`
}

// UnseenCause is the likely reason for which calls were not seen.
type UnseenCause string

// The causes.
const (
	LinkedIn      UnseenCause = "linked-in"      // MPI is linked statically into the program or one of its libraries
	Bypassed      UnseenCause = "bypassed"       // a shared MPI library is called without the loader's usual search
	SecondLibrary UnseenCause = "second-library" // a process has initialised two
)
