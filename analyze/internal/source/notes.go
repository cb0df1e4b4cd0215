package source

import (
	"fmt"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Notes is a list of notes that is being written.
type Notes []report.Note

// Add appends a note.
func (n *Notes) Add(kind, format string, args ...any) {
	*n = append(*n, report.Note{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// AddFor appends a note if it applies to some of the ranks. Their list fills the message's %s.
func (n *Notes) AddFor(ranks []*profile.Process, kind string, applies func(*profile.Process) bool, message string) {
	if affected := view.RankNumbers(ranks, applies); affected != nil {
		n.Add(kind, message, human.Ranks(affected))
	}
}
