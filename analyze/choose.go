package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/jobs"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// ErrNoJob is the cause of the error for a result in which nothing was recorded.
var ErrNoJob = errors.New("no MPI process was recorded")

func chooseJob(p *profile.Profile, o Options) (int, error) {
	number := o.Job
	switch {
	case len(p.Jobs) == 0 && len(p.Damage) > 0:
		return 0, fmt.Errorf("nothing in this result can be read: %s; copy the folder again from where it was made, "+
			"or run the job again", jobs.ListDamage(p.Damage))
	case len(p.Jobs) == 0 && jobs.WhyNoJob(p) != "":
		return 0, fmt.Errorf("%w here. %s", ErrNoJob, jobs.WhyNoJob(p))
	case len(p.Jobs) == 0 && p.Run.Ended.IsZero():
		return 0, fmt.Errorf("%w yet; if the job is running, try again in a few seconds", ErrNoJob)
	case len(p.Jobs) == 0 && p.Run.Exit != nil && *p.Run.Exit != profile.Exit{}:
		return 0, fmt.Errorf("%w: the command ended before any rank called MPI_Init; see its own messages", ErrNoJob)
	case len(p.Jobs) == 0:
		return 0, fmt.Errorf("%w: the command never called MPI_Init, or its MPI is linked statically, "+
			"or LD_PRELOAD did not reach the ranks; check with `ldd` that it uses libmpi. A program without MPI "+
			"gets hotspots if `run` starts it, not a script, and it computes for long enough to be sampled", ErrNoJob)
	case number < 0 || number > len(p.Jobs):
		return 0, fmt.Errorf("there is no job %d: this result has %s, numbered from 1", number, human.Count(len(p.Jobs), "job"))
	case number > 0:
		return number, nil
	}
	running := func(j *profile.Job) int {
		if o.PreferRunning && jobs.Status(p.Run, j, o.Now) == report.Running {
			return 1
		}
		return 0
	}
	largest := slices.MaxFunc(p.Jobs, func(a, b *profile.Job) int {
		// A script that drives MPI jobs outlasts them, and is not what the user came for.
		return cmp.Or(cmp.Compare(min(jobs.LatestPhase(a), profile.Initializing), min(jobs.LatestPhase(b), profile.Initializing)),
			running(a)-running(b), cmp.Compare(view.RankSeconds(a), view.RankSeconds(b)))
	})
	return 1 + slices.Index(p.Jobs, largest), nil
}

// RankSet is a set of world ranks, as inclusive ranges. Nil stands for all.
type RankSet [][2]int

// ParseRanks reads a list such as "0,4-7".
func ParseRanks(list string) (RankSet, error) { return human.ParseRuns(list) }

func (s RankSet) pick(job *profile.Job) ([]*profile.Process, error) {
	if s == nil {
		return job.Ranks, nil
	}
	onlyExcludes := len(s) > 0 && s[len(s)-1][1] == human.NoEnd // as in "!3", which names no rank that must exist
	for _, r := range s {
		if r[1] >= job.Size && !onlyExcludes {
			return nil, fmt.Errorf("there is no rank %d: the job has %s, numbered from 0", r[1], human.Count(job.Size, "rank"))
		}
	}
	// A list with a step has a range for each of its ranks, so both are walked once, in rising order.
	ranges := slices.SortedFunc(slices.Values(s), func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var picked []*profile.Process
	for _, p := range job.Ranks {
		for len(ranges) > 0 && ranges[0][1] < int(p.Rank) {
			ranges = ranges[1:]
		}
		if len(ranges) > 0 && ranges[0][0] <= int(p.Rank) {
			picked = append(picked, p)
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("the list chooses none of the recorded ranks; the result has %s", human.Ranks(view.RankNumbers(job.Ranks, nil)))
	}
	return picked, nil
}
