// Package jobs gives the plain facts of a job: how it ended, its hosts and ranks, and what the result lacks of it.
package jobs

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/unseen"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// staleAfter is the silence after which a job is lost. Checkpoints come every
// two seconds; the rest allows for slow file systems and unequal clocks.
const staleAfter = 30 * time.Second

// Status says how a job has ended, or that it has not. With a zero now, no job is lost for its age.
func Status(run profile.Run, job *profile.Job, now time.Time) report.Status {
	var failed, running, lost bool
	withoutMPI, succeeded := LatestPhase(job) == profile.Loaded, run.Exit != nil && *run.Exit == profile.Exit{}
	for _, p := range job.Ranks {
		switch {
		case p.Phase == profile.Aborted:
			return report.Aborted
		case p.Phase == profile.Finalized:
		case p.Ended && withoutMPI && (p.Exited || succeeded && p.LaunchSize == 0): // Hydra exits with 0 after Ctrl-C
		case p.Ended && p.Exited && p.Phase == profile.Loaded && unseen.HasLinkedInMPI(p.Node): // its MPI_Finalize cannot be seen
		case p.Ended:
			failed = true
		case IsLost(run, p, now):
			lost = true
		default:
			running = true
		}
	}
	switch {
	case failed, (running || lost) && endedBy(job) != "":
		return report.Failed
	case running:
		return report.Running
	case lost:
		return report.Lost
	}
	return report.Completed
}

// keepLongest makes *largest at least d.
func keepLongest(largest **float64, d time.Duration) {
	if *largest == nil || d.Seconds() > **largest {
		*largest = new(d.Seconds())
	}
}

// Describe takes the job's fate from all its ranks, and its times from the chosen ones.
func Describe(run profile.Run, job *profile.Job, chosen []*profile.Process, now time.Time) report.Job {
	first := job.Ranks[0]
	j := report.Job{
		Command: commandOf(job), LaunchCommand: run.Command, MPILibrary: first.Library,
		Status: Status(run, job, now), Ranks: job.Size, MissingRanks: []int{}, StartedAt: first.Started,
		Variables: variablesOf(job),
	}
	if first.Node.Allocation != nil {
		j.SlurmJobID = first.Node.Allocation.ID
	}
	if j.Status == report.Failed {
		j.EndedBy = endedBy(job)
	}
	j.LostRanks = view.RankNumbers(job.Ranks, func(p *profile.Process) bool { return IsLost(run, p, now) })
	// Where the launch is known, clocks need not be compared.
	ours := first.Node.Launch != nil || run.Launch != "" && first.Node.Job == run.Launch
	if !ours && !run.Ended.IsZero() && first.Started.After(run.Ended.Add(staleAfter/10)) {
		j.LaunchCommand = nil // the job was added to the folder later
	} else if run.Exit != nil {
		j.Signal = run.Exit.Signal
		if j.Signal == "" {
			j.ExitCode = &run.Exit.Code
		}
	}
	hosts, recorded := map[string]bool{}, make([]bool, job.Size)
	var abortedAt time.Time
	for _, p := range job.Ranks {
		hosts[p.Node.Host.Name], recorded[p.Rank] = true, true
		if p.Started.Before(j.StartedAt) {
			j.StartedAt = p.Started
		}
		if p.Observed.After(j.AsOf) {
			j.AsOf = p.Observed
		}
		if p.Phase == profile.Aborted && (j.Abort == nil || p.Observed.Before(abortedAt)) {
			j.Abort, abortedAt = &report.Abort{Rank: int(p.Rank), Code: p.AbortCode}, p.Observed
		}
	}
	j.Nodes, j.StartedAt, j.AsOf = len(hosts), j.StartedAt.UTC(), j.AsOf.UTC()
	for rank, ok := range recorded {
		if !ok {
			j.MissingRanks = append(j.MissingRanks, rank)
		}
	}

	var wall, mpi float64
	for _, p := range chosen {
		if p.Phase >= profile.Initializing {
			keepLongest(&j.InitSeconds, p.Init)
		}
		if view.HasWall(p) {
			keepLongest(&j.WallSeconds, p.Wall)
		}
		if p.Phase == profile.Finalizing || p.Phase == profile.Finalized {
			keepLongest(&j.FinalizeSeconds, p.Finalize)
		}
		wall, mpi = wall+p.Wall.Seconds(), mpi+p.MPI.Seconds()
	}
	if wall > 0 {
		j.MPIPercent = new(100 * (mpi / wall))
	}
	return j
}

// LatestPhase returns the latest phase that any rank of a job has reached.
func LatestPhase(job *profile.Job) (phase profile.Phase) {
	for _, p := range job.Ranks {
		phase = max(phase, p.Phase)
	}
	return phase
}

func commandOf(job *profile.Job) []string {
	return append([]string{}, job.Ranks[0].Command...)
}

// Others lists a profile's jobs but for the one with the given number.
func Others(p *profile.Profile, number int, now time.Time) []report.OtherJob {
	list := []report.OtherJob{}
	for i, job := range p.Jobs {
		if i+1 != number {
			list = append(list, report.OtherJob{
				Number: i + 1, Command: commandOf(job), Status: Status(p.Run, job, now), Ranks: job.Size, RankSeconds: view.RankSeconds(job),
			})
		}
	}
	return list
}
