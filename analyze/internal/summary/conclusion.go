// Package summary writes a report's conclusion and its notes.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/hangs"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/jobs"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Conclusion puts a finished report into a few sentences.
func Conclusion(r *report.Report, scope *source.Scope) string {
	var details []string
	for _, s := range scope.Sources {
		if s.Conclusion != nil {
			details = append(details, s.Conclusion(r))
		}
	}

	var sentences []string
	switch mistakes := r.Mistakes(); {
	case r.Unseen != nil:
		sentences = append([]string{r.Unseen.Message, howItEnded(r, scope), otherEndings(r)}, append(details, hottest(r, scope))...)
	case len(mistakes) > 0: // its speed is then beside the point
		sentences = []string{howItEnded(r, scope), otherEndings(r), mistakes[0].Message}
	default:
		sentences = slices.Concat([]string{howItEnded(r, scope), otherEndings(r)}, performance(r, scope), details)
		if r.Job.Status == report.Running || r.Job.Status == report.Failed {
			sentences = slices.Insert(sentences, 1, hangs.LongWait(r, scope))
		}
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func howItEnded(r *report.Report, scope *source.Scope) string {
	asOf := r.Job.AsOf.Format(time.RFC3339)
	switch r.Job.Status {
	case report.Aborted:
		return fmt.Sprintf("Rank %d aborted the job with code %d%s.", r.Job.Abort.Rank, r.Job.Abort.Code, unfinishedCall(r))
	case report.Failed:
		if cause := r.Job.EndedBy; cause != "" {
			return fmt.Sprintf("Slurm job %s %s; this is as of %s%s.", r.Job.SlurmJobID, jobs.SlurmEndings[cause], asOf, unfinishedCall(r))
		}
		return fmt.Sprintf("The job ended early%s%s.", whoEnded(r, scope), unfinishedCall(r))
	case report.Running:
		return fmt.Sprintf("The job is still running; this is as of %s.", asOf)
	case report.Lost:
		if len(r.Job.LostRanks) < r.Job.Ranks-len(r.Job.MissingRanks) {
			return fmt.Sprintf("The record of %s stops before the job's end.", human.Ranks(r.Job.LostRanks))
		}
		if id := r.Job.SlurmJobID; id != "" {
			return fmt.Sprintf("The record stops at %s, before the job's end; `sacct -j %s` says what became of it.", asOf, id)
		}
		return fmt.Sprintf("The record stops at %s: the collector or its node was lost before the job ended.", asOf)
	case report.Completed:
	}
	return ""
}

// whoEnded names the ranks that did not finalise, or the first if it clearly was.
// Only one host's clock can tell that.
func whoEnded(r *report.Report, scope *source.Scope) string {
	const clearly = 20 * time.Millisecond
	early := slices.DeleteFunc(slices.Clone(scope.Ranks), func(p *profile.Process) bool {
		return p.Phase == profile.Finalized || p.Phase == profile.Loaded || !p.Ended
	})
	if len(early) == 0 {
		return ""
	}
	ranks := view.RankNumbers(early, nil)
	slices.SortFunc(early, func(a, b *profile.Process) int { return a.Observed.Compare(b.Observed) })
	if len(early) > 1 && r.Job.Nodes == 1 && r.Job.SelectedRanks == nil && early[1].Observed.Sub(early[0].Observed) > clearly {
		return fmt.Sprintf(": rank %d ended first, without MPI_Finalize", early[0].Rank)
	}
	return fmt.Sprintf(": %s did not get through MPI_Finalize", human.Ranks(ranks))
}

// unfinishedCall names the call in which the first rank that had one open was last seen, and who else was in it.
func unfinishedCall(r *report.Report) string {
	var call string
	var ranks []int
	for _, rank := range r.Ranks {
		if slices.ContainsFunc(rank.Threads, func(t report.Thread) bool {
			call = cmp.Or(call, t.UnfinishedCall)
			return call != "" && t.UnfinishedCall == call
		}) {
			ranks = append(ranks, rank.Rank)
		}
	}
	if ranks == nil {
		return ""
	}
	return fmt.Sprintf("; %s never returned on %s", call, human.Ranks(ranks))
}

func otherEndings(r *report.Report) string {
	var numbers []int
	for _, j := range r.OtherJobs {
		if j.Status != report.Completed && j.Status != report.Running {
			numbers = append(numbers, j.Number)
		}
	}
	if numbers == nil {
		return ""
	}
	return fmt.Sprintf("Of the other jobs, number %s did not complete.", human.List(numbers))
}
