package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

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
func (c *CurrentCall) String() string { return Where(c.Name, c.Caller, c.File, c.Line) }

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
	Deadlock           = "deadlock"
	TypeMismatch       = "type-mismatch"
	RootMismatch       = "root-mismatch"
	CollectiveMismatch = "collective-mismatch"
	UnreceivedMessage  = "unreceived-message"
	IncompleteRequest  = "incomplete-request"
)

// Mistakes returns the findings that say that the program is wrong. They come first.
func (r *Report) Mistakes() []Finding {
	kinds := []string{Deadlock, TypeMismatch, RootMismatch, CollectiveMismatch, UnreceivedMessage, IncompleteRequest}
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !slices.Contains(kinds, f.Kind) })
}

// Details writes with whom a call communicates, as in "peer 1, tag 0, MPI_COMM_WORLD".
func (c *CurrentCall) Details() string {
	var parts []string
	for i, value := range []*int{c.Peer, c.Root, c.Tag} {
		if name := []string{"peer", "root", "tag"}[i]; value != nil && *value < 0 {
			parts = append(parts, "any "+name)
		} else if value != nil && name != "tag" && c.Communicator != "MPI_COMM_WORLD" {
			parts = append(parts, fmt.Sprint(name, " world rank ", *value))
		} else if value != nil {
			parts = append(parts, fmt.Sprint(name, " ", *value))
		}
	}
	if c.Communicator != "" {
		parts = append(parts, human.Shorten(c.Communicator, 40))
	}
	return strings.Join(parts, ", ")
}

// FreshSample is the age below which a sample says where a rank is now.
const FreshSample = time.Second

// Doing completes "rank 5 is ...".
func (p *Position) Doing() string {
	text := map[string]string{
		"outside-mpi": "outside MPI", "before-init": "yet to call MPI_Init", "finished": "past MPI_Finalize", "unknown": "in no seen call",
	}[p.State]
	switch text = cmp.Or(text, p.State); {
	case p.Call != nil:
		return "in " + p.Call.String()
	case p.Stack == nil:
		return text
	}
	place := p.Stack[0]
	if len(p.Stack) > 1 && !strings.Contains(place, " at ") {
		place = human.Shorten(place, 32) + ", called by " + p.Stack[1]
	}
	if place = human.Shorten(place, 96); p.StackAgeSeconds >= FreshSample.Seconds() && p.State != "asleep" {
		return fmt.Sprintf("%s, and was last seen %s earlier in %s", text, human.Seconds(p.StackAgeSeconds), place)
	} else if p.State == "before-init" || p.State == "unknown" {
		return text + ", in " + place
	}
	return text + " in " + place
}
