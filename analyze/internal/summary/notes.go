package summary

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/jobs"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/unseen"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// rankNotes are the notes that concern some ranks, whose list fills the %s.
var rankNotes = []struct {
	kind    string
	applies func(*profile.Process) bool
	message string
}{
	{"unknown-mpi", func(p *profile.Process) bool { return p.ABI == "" && p.Phase > profile.Loaded },
		"The MPI library of %s is not one that gprof-mpi knows. Calls and times are exact; " +
			"bytes, peers, communicators and waiting were not measured."},
	{"wrong-launcher", func(p *profile.Process) bool { return p.Size == 1 && p.LaunchSize > 1 },
		"The launcher started several processes, but each ran alone as %s. " +
			"Use the launcher of the MPI that the program is built with, or under srun the right --mpi option."},
	{"folded-peers", func(p *profile.Process) bool { return p.Digest().FoldedPeers },
		"There were too many peers on %s, as in an all-to-all pattern, so the traffic lists only some of them. " +
			"Totals are exact."},
	{"folded-calls", func(p *profile.Process) bool { return p.Digest().FoldedCalls },
		"Too many threads or kinds of call on %s: some calls are missing from the call sites, sizes, " +
			"communicators and traffic. Totals are exact."},
	{"folded-communicators", func(p *profile.Process) bool { return p.Lost.Comms },
		"Some communicators of %s are not listed, because there were too many. Totals are exact."},
	{"unknown-sizes", func(p *profile.Process) bool { return p.Lost.Receives > 0 },
		"On %s, MPI did not say how much some receives got (a request freed early, or MPI_Isendrecv in MPICH), " +
			"so their bytes are not counted."},
	{"untracked-requests", func(p *profile.Process) bool { return p.Lost.Requests > 0 },
		"On %s, too many requests were pending at once, so the bytes of some are not counted."},
	{"unseen-arguments", func(p *profile.Process) bool { return p.Lost.Arguments > 0 && p.ABI != "" },
		"On %s, some Fortran calls bypassed MPI's C interface, so their bytes are not counted."},
	{"sampling-stopped", func(p *profile.Process) bool { return p.Lost.Signal },
		"Sampling stopped on %s because the program uses SIGURG itself, so the hotspots are incomplete."},
	{"unknown-python", func(p *profile.Process) bool { return p.Lost.Python },
		"The Python interpreter of %s is not one that gprof-mpi knows, so only native frames are shown. CPython 3.9 to 3.14 get Python's functions and lines."},
	{"collector-replaced", func(p *profile.Process) bool { return p.Resumed },
		"The collector of %s died during the job. Calls, bytes and times are whole; hotspots, counters and kernels are of the last part only, " +
			"and the trace may lack calls after its death."},
	{"trace-cut", func(p *profile.Process) bool { return p.Node.TracesCut },
		"The disk had no room for all of the trace of %s, so waiting and the timeline cover only the start of the run. Totals are exact."},
	{"trace-gaps", func(p *profile.Process) bool { return p.TraceGaps > 0 },
		"On %s, calls came faster than they could be stored, so the trace has gaps in spite of --trace all. Totals are exact. " +
			"Leave a core free for the collector."},
	{"unsampled-time", func(p *profile.Process) bool { return view.Undersampled(p) && !p.Lost.Signal && !p.Resumed },
		"Over a tenth of the CPU time of %s is in no sample, so the hotspots are incomplete. " +
			"The usual cause is threads that are very short-lived."},
	{"untraced-events", func(p *profile.Process) bool { return p.Lost.Events > 0 },
		"On %s, some messages could not be followed, so some waiting counts as transfer. There were too many " +
			"communicators or peers, a send was cancelled, or MPI did not say who sent a message."},
	{"folded-regions", func(p *profile.Process) bool { return p.Lost.Regions > 0 },
		"On %s, regions were too many or nested too deeply, so some count as the region around them."},
	{"unseen-functions", func(p *profile.Process) bool { return p.Lost.NewerFunctions },
		"On %s, the system forbade redirecting some of MPI's functions, so calls of those may be missing."},
}

// Notes says what a report lacks, and why.
func Notes(r *report.Report, scope *source.Scope) []report.Note {
	p, ranks := scope.Profile, scope.Ranks
	notes := source.Notes{}
	if r.Unseen != nil {
		notes = append(notes, unseen.Note(r.Unseen))
	}
	if len(p.Damage) > 0 {
		notes.Add("damaged-file", "Part of the result cannot be read: %s. The rest is sound; copy the folder again from where it was made.",
			jobs.ListDamage(p.Damage))
	}
	notes = append(notes, jobs.PartialNotes(p, r)...)
	if r.Waiting != nil || ranks[0].Timeline != nil { // else the result is from before there were traces
		notes.AddFor(ranks, "missing-traces", func(p *profile.Process) bool {
			return p.Trace == nil && p.ABI != "" && p.Phase >= profile.Running && !p.Node.TracesCut
		},
			"There is no trace of %s, so waiting by and for them is not known. Copy the folder's trace files with its node files.")
	}
	for _, n := range rankNotes {
		notes.AddFor(ranks, n.kind, n.applies, n.message)
	}
	if s := r.Sampling; s != nil && s.Enough && s.TruncatedSamples > s.Samples/20 {
		notes.Add("truncated-stacks", "%s of the stacks could not be followed or kept to their start, so total times are too low. Self times are unaffected.",
			human.Percent(float64(s.TruncatedSamples)/float64(s.Samples)))
	}
	if unreadable := unreadableModules(ranks); unreadable != nil {
		notes.Add("missing-names", "Names or lines are missing for %s.", strings.Join(unreadable[:min(len(unreadable), 3)], ", "))
	}
	notes = append(notes, viewNotes(r, scope)...)
	notes = append(notes, scope.Waiting.Notes()...)
	if w := r.Waiting; w != nil && w.BetweenPollsSeconds > findings.RankSeconds(r)/10 {
		notes.Add("waiting-between-polls", "Ranks wait for %s between polls. That is outside MPI, so it counts as compute time. The efficiency leaves it out.",
			human.Seconds(w.BetweenPollsSeconds))
	}
	for _, s := range scope.Sources {
		if s.Notes != nil {
			notes = append(notes, s.Notes(r, scope)...)
		}
	}
	return notes
}

func unreadableModules(ranks []*profile.Process) []string {
	var list []string
	for _, node := range view.NodesOf(ranks) {
		for _, m := range node.Modules {
			if m.Problem != "" {
				list = append(list, fmt.Sprintf("%s (%s)", path.Base(m.Path), m.Problem))
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// viewNotes tells what the narrowed ranks do not show.
func viewNotes(r *report.Report, scope *source.Scope) (notes source.Notes) {
	v := scope.View
	notes.AddFor(scope.Ranks, "waiting-behind", func(p *profile.Process) bool {
		wall := v.Original[p.Rank].Wall
		return p.Trace != nil && p.Trace.Covers < wall-wall/50
	}, "The waiting of %s is known only up to a little before the last observation; the rest counts as transfer.")
	i := slices.IndexFunc(r.Regions, func(region report.Region) bool { return region.Name == view.PausedRegion })
	if i >= 0 && v.Region == "" && scope.Narrowed {
		notes.Add("paused", "MPI_Pcontrol(0) paused profiling for %s, which is left out; --region %s shows it.",
			human.Seconds(r.Regions[i].WallSeconds), view.PausedRegion)
	}
	return notes
}
