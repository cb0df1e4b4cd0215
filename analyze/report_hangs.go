package analyze

import "slices"

// CurrentCall is an MPI call that had not returned at the last observation.
type CurrentCall struct {
	Name   string  `json:"name"`
	Caller *string `json:"caller"`
	File   *string `json:"file"`
	Line   *int    `json:"line"`
	// Seconds is for how long it has lasted.
	Seconds float64 `json:"seconds"`
	// These are given if the call, or the request that it waits for, has them. Peer and Tag are -1 for any.
	Peer         *int   `json:"peer,omitempty"`
	Root         *int   `json:"root,omitempty"`
	Tag          *int   `json:"tag,omitempty"`
	Communicator string `json:"communicator,omitempty"`
	// WaitingFor has up to 16 of the ranks that have yet to do their part.
	WaitingFor []int `json:"waiting_for,omitempty"`
}

// String writes the call as "MPI_Recv at main.c:41", or as much of that as is known.
func (c *CurrentCall) String() string { return where(c.Name, c.Caller, c.File, c.Line) }

// Position is ranks that are in one place.
type Position struct {
	Ranks []int `json:"ranks"`
	// State is in-mpi, computing, asleep, outside-mpi if it is not known which, before-init or finished.
	// In a job with Unseen calls, it is unknown in place of all but the first and the last.
	State string `json:"state"`
	// Call has the longest of their times, and only what they have in common.
	Call *CurrentCall `json:"call"`
	// Stack is that of the first rank, innermost first, as it was StackAgeSeconds before the observation.
	Stack           []string `json:"stack,omitempty"`
	StackAgeSeconds float64  `json:"stack_age_seconds,omitempty"`
}

// Check says how much --check has compared. A send, a receive and a rank's part in a collective are one operation each.
type Check struct {
	Operations uint64   `json:"operations"`
	Checked    uint64   `json:"checked"`
	Share      *float64 `json:"share"`
}

// The kinds of finding that say that a program is wrong, and not that it is slow.
const (
	deadlock           = "deadlock"
	typeMismatch       = "type-mismatch"
	rootMismatch       = "root-mismatch"
	collectiveMismatch = "collective-mismatch"
	unreceivedMessage  = "unreceived-message"
	incompleteRequest  = "incomplete-request"
)

// Mistakes returns the findings that say that the program is wrong. They come first.
func (r *Report) Mistakes() []Finding {
	kinds := []string{deadlock, typeMismatch, rootMismatch, collectiveMismatch, unreceivedMessage, incompleteRequest}
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !slices.Contains(kinds, f.Kind) })
}
