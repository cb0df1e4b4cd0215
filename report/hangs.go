package report

import "time"

// CurrentCall is an MPI call that had not returned at the last observation. Ranks are world ranks.
// It has a peer, root, tag and communicator if the call, or the request that it waits for, has them.
type CurrentCall struct {
	Name string `json:"name"`
	Origin
	Seconds      float64 `json:"seconds"`                                // for how long it has lasted
	Peer         *int    `json:"peer,omitempty" jsonschema:"minimum=-1"` // -1 for any
	Root         *int    `json:"root,omitempty"`
	Tag          *int    `json:"tag,omitempty" jsonschema:"minimum=-1"` // -1 for any
	Communicator string  `json:"communicator,omitempty"`
	WaitingFor   []int   `json:"waiting_for,omitempty"` // up to 16 of the ranks that have yet to do their part
}

// Position is ranks that are in one place.
type Position struct {
	Ranks []int `json:"ranks"`
	// It is outside-mpi if it is not known whether they compute or sleep. In a job with unseen calls,
	// it is unknown in place of all but in-mpi and finished.
	State           string       `json:"state" jsonschema:"enum=in-mpi,enum=computing,enum=asleep,enum=outside-mpi,enum=before-init,enum=finished,enum=unknown"`
	Call            *CurrentCall `json:"call"`                        // with the longest of their times, and only what they have in common
	Stack           []string     `json:"stack,omitempty"`             // of the first of the ranks, innermost first
	StackAgeSeconds float64      `json:"stack_age_seconds,omitempty"` // how long before the observation that was sampled
}

// FreshSample is the age below which a sample says where a rank is now.
const FreshSample = time.Second
