package report

import "slices"

// Check says how much --check has compared. A send, a receive and a rank's part in a collective are one operation each.
type Check struct {
	Operations uint64   `json:"operations"`
	Checked    uint64   `json:"checked"`
	Share      *float64 `json:"share" jsonschema:"maximum=1"`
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
