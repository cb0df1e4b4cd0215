package analyze

import (
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

func hasRow(test func(profile.Call) bool) func(*profile.Process) bool {
	return func(p *profile.Process) bool { return slices.ContainsFunc(p.Calls, test) }
}

// rankNotes are the notes that concern some ranks, whose list fills the %s.
var rankNotes = []struct {
	kind    string
	applies func(*profile.Process) bool
	message string
}{
	{"unknown-mpi", func(p *profile.Process) bool { return p.ABI == "" && p.Phase > profile.Loaded },
		"The MPI library of %s is not one that gprof-mpi knows. Calls and times are exact; " +
			"bytes, peers and communicators were not measured."},
	{"wrong-launcher", func(p *profile.Process) bool { return p.Size == 1 && p.LaunchSize > 1 },
		"The launcher started several processes, but each ran alone as %s. " +
			"Use the launcher of the MPI that the program is built with, or under srun the right --mpi option."},
	{"folded-peers", hasRow(func(c profile.Call) bool { return c.Peer == profile.PeerFolded }),
		"The call table of %s filled up, so later peers were not kept and the traffic is incomplete. " +
			"Totals are exact."},
	{"folded-calls", hasRow(func(c profile.Call) bool { return c.Site == profile.Folded }),
		"Too many threads or kinds of call on %s: some calls are missing from the call sites, sizes and " +
			"communicators. Totals are exact."},
	{"folded-communicators", func(p *profile.Process) bool { return p.Lost.Comms },
		"Later communicators of %s are not listed, because there were too many. Totals are exact."},
	{"unknown-sizes", func(p *profile.Process) bool { return p.Lost.Receives > 0 },
		"On %s, MPI did not say how much some receives got (a request freed early, or MPI_Isendrecv in MPICH), " +
			"so their bytes are not counted."},
	{"untracked-requests", func(p *profile.Process) bool { return p.Lost.Requests > 0 },
		"On %s, too many requests were pending at once, so the bytes of some are not counted."},
	{"unseen-arguments", func(p *profile.Process) bool { return p.Lost.Arguments > 0 && p.ABI != "" },
		"On %s, some Fortran calls bypassed MPI's C interface, so their bytes are not counted."},
	{"unseen-functions", func(p *profile.Process) bool { return p.Lost.NewerFunctions },
		"On %s, the system forbade redirecting the functions added since MPI 3.1, so calls of those may be missing."},
}

func notesOn(p *profile.Profile, r *Report, ranks []*profile.Process) []Note {
	notes := []Note{}
	if len(p.Damage) > 0 {
		notes = append(notes, Note{"damaged-file", fmt.Sprintf(
			"Part of the result cannot be read: %s. The rest is sound; copy the folder again from where it was made.",
			listDamage(p.Damage))})
	}
	if missing := r.Job.MissingRanks; len(missing) > 0 {
		notes = append(notes, Note{"missing-ranks", fmt.Sprintf(
			"There is no record of %s, so all figures are of the other ranks. A rank is missing if it was "+
				"not profiled, or its node did not write to this folder.", words.Ranks(missing))})
	}
	for _, n := range rankNotes {
		if affected := ranksOf(ranks, n.applies); affected != nil {
			notes = append(notes, Note{n.kind, fmt.Sprintf(n.message, words.Ranks(affected))})
		}
	}
	return notes
}
