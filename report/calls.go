package report

// MPI holds the calls of all ranks, grouped in several ways.
type MPI struct {
	Functions     []Function     `json:"functions"`
	CallSites     []CallSite     `json:"call_sites"`
	CallPaths     []CallPath     `json:"call_paths"`
	Communicators []Communicator `json:"communicators" jsonschema:"nullable"`
	Traffic       []Traffic      `json:"traffic" jsonschema:"nullable"`
	Incomplete    bool           `json:"incomplete,omitempty"` // there were other calls, which were not seen
}

// Estimated names the functions whose time is in part an estimate, because some of their calls were not timed.
func (m *MPI) Estimated() (names []string) {
	for _, f := range m.Functions {
		if f.UntimedCalls > 0 {
			names = append(names, f.Name)
		}
	}
	return names
}

// Totals adds up a group of calls.
type Totals struct {
	Calls         uint64   `json:"calls"`   // calls that returned
	Seconds       float64  `json:"seconds"` // summed over ranks and threads
	MinSeconds    *float64 `json:"min_seconds"`
	MaxSeconds    *float64 `json:"max_seconds"`
	BytesSent     *uint64  `json:"bytes_sent"`
	BytesReceived *uint64  `json:"bytes_received"`
	// Those of the calls whose time is estimated. They are in neither extreme. Absent if there are none.
	UntimedCalls uint64 `json:"untimed_calls,omitempty"`
}

// Function is the calls of one MPI function.
type Function struct {
	Name string `json:"name"` // the C name
	Kind string `json:"kind"` // the chapter of the standard
	Totals
	WaitingSeconds *float64 `json:"waiting_seconds,omitempty"` // given for the whole job and for ranks
	Sizes          []Size   `json:"sizes,omitempty"`           // given for the whole job only
}

// Size is a function's part in one class of message sizes.
type Size struct {
	MinBytes uint64 `json:"min_bytes"`
	MaxBytes uint64 `json:"max_bytes"`
	Totals
	MessagesSent     uint64   `json:"messages_sent"`
	MessagesReceived uint64   `json:"messages_received"`
	BytesPerSecond   *float64 `json:"bytes_per_second"` // nil for calls that return before their bytes have moved
}

// CallSite is the calls of one MPI function from one place.
type CallSite struct {
	Name    string  `json:"name"`
	Caller  *string `json:"caller"`
	File    *string `json:"file"`
	Line    *int    `json:"line"`
	Module  string  `json:"module,omitempty"`
	Address string  `json:"address" jsonschema:"pattern=^0x[0-9a-f]+$"` // in the module's ELF file, within the call instruction
	Totals
	WaitingSeconds *float64 `json:"waiting_seconds,omitempty"`
}

// CallPath is the calls of one MPI function that came by one way. Its path ends with the function that called MPI.
type CallPath struct {
	Name string `json:"name"`
	Origin
	// These place the user's own frame, if its line is not known.
	Module  string `json:"module,omitempty"`
	Address string `json:"address,omitempty" jsonschema:"pattern=^0x[0-9a-f]+$"`
	Partial bool   `json:"partial,omitempty"` // there are further callers, which are not known
	Totals
	WaitingSeconds *float64 `json:"waiting_seconds,omitempty"`
}

// Communicator is a communicator, with the calls on it and on its windows and files.
type Communicator struct {
	ID            string     `json:"id"`
	Name          string     `json:"name"`
	Origin        string     `json:"origin,omitempty"`
	Parent        string     `json:"parent,omitempty"`         // an id
	Members       []*int     `json:"members"`                  // world ranks in the communicator's own order; nil for one that was not recorded
	RemoteMembers []*int     `json:"remote_members,omitempty"` // the same for the second group of an intercommunicator
	Seconds       float64    `json:"seconds"`
	Functions     []Function `json:"functions"`
}

// Traffic is the point-to-point messages from one rank to another.
type Traffic struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

// Unseen says that a job made MPI calls which the profiler did not see. The report's share of MPI, balance
// and waiting are then nil, and its calls, bytes and times in MPI are of the other calls only.
type Unseen struct {
	Ranks     []int       `json:"ranks"` // those with evidence; another may have made such calls too briefly to be sampled
	Cause     UnseenCause `json:"cause"`
	Module    string      `json:"module,omitempty"` // the file that holds the MPI, if that is known
	Samples   uint64      `json:"samples"`          // those that fell in the functions, outside any call that was seen
	Functions []Share     `json:"functions"`
	Calls     uint64      `json:"calls,omitempty"` // those that went to a second MPI library
	Message   string      `json:"message"`         // the evidence, the likely cause and the fix in one sentence
}

// UnseenCause is the likely reason for which calls were not seen.
type UnseenCause string

// The causes.
const (
	LinkedIn      UnseenCause = "linked-in"      // MPI is linked statically into the program or one of its libraries
	Bypassed      UnseenCause = "bypassed"       // a shared MPI library is called without the loader's usual search
	SecondLibrary UnseenCause = "second-library" // a process has initialised two
)
