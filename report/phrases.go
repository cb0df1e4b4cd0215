package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// These phrases name the parts of a report alike in findings and in the text formats.

// String writes the site as "MPI_Barrier at main.c:41", or as much of that as is known.
func (s SiteShare) String() string { return s.Where(s.Name) }

// String writes the call as "MPI_Recv at main.c:41", or as much of that as is known.
func (c *CurrentCall) String() string { return c.Where(c.Name) }

// Details writes with whom a call communicates, as in "peer 1, tag 0, MPI_COMM_WORLD".
func (c *CurrentCall) Details() string {
	var parts []string
	names := []string{"peer", "root", "tag"}
	for i, value := range []*int{c.Peer, c.Root, c.Tag} {
		switch {
		case value == nil:
		case *value < 0:
			parts = append(parts, "any "+names[i])
		case names[i] != "tag" && c.Communicator != "MPI_COMM_WORLD":
			parts = append(parts, fmt.Sprint(names[i], " world rank ", *value))
		default:
			parts = append(parts, fmt.Sprint(names[i], " ", *value))
		}
	}
	if c.Communicator != "" {
		parts = append(parts, c.Communicator)
	}
	return strings.Join(parts, ", ")
}

var statePhrases = map[string]string{
	"outside-mpi": "outside MPI", "before-init": "yet to call MPI_Init", "finished": "past MPI_Finalize", "unknown": "in no seen call",
}

// Doing completes "rank 5 is ...".
func (p *Position) Doing() string {
	state := cmp.Or(statePhrases[p.State], p.State)
	switch {
	case p.Call != nil:
		return "in " + p.Call.String()
	case p.Stack == nil:
		return state
	}
	place := p.Stack[0]
	if len(p.Stack) > 1 && !strings.Contains(place, " at ") {
		place = place + ", called by " + p.Stack[1]
	}
	switch {
	case p.StackAgeSeconds >= FreshSample.Seconds() && p.State != "asleep":
		return fmt.Sprintf("%s, and was last seen %s earlier in %s", state, human.Seconds(p.StackAgeSeconds), place)
	case p.State == "before-init" || p.State == "unknown":
		return state + ", in " + place
	}
	return state + " in " + place
}
