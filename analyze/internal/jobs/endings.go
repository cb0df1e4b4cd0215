package jobs

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// SlurmEndings holds what Slurm's causes come to in a sentence about its job.
var SlurmEndings = map[string]string{
	"time-limit":    "reached its time limit",
	"cancelled":     "was cancelled",
	"preempted":     "was preempted",
	"node-failure":  "lost a node",
	"out-of-memory": "ran out of memory",
	"terminated":    "was sent SIGTERM",
}

// endedBy returns why Slurm ended a job, or "". An allocation can outlast many jobs, so its end
// counts only for one that was last seen at about that time and had not finished.
func endedBy(job *profile.Job) (cause string) {
	const near = 5 * time.Second
	node := job.Ranks[0].Node
	unfinished := func(p *profile.Process) bool { return p.Phase != profile.Finalized && !p.Exited }
	for _, e := range node.Endings {
		if SlurmEndings[e.Cause] != "" && (cause == "" || cause == "terminated") && slices.ContainsFunc(job.Ranks, func(p *profile.Process) bool {
			return unfinished(p) && p.Observed.After(e.At.Add(-near)) && p.Started.Before(e.At.Add(near))
		}) {
			cause = e.Cause
		}
	}
	return cause
}

// IsLost reports whether the checkpoints of a process have stopped, although it was still there at the last.
func IsLost(run profile.Run, p *profile.Process, now time.Time) bool {
	if p.Ended || p.Phase == profile.Finalized || p.Phase == profile.Aborted {
		return false
	}
	// Another host's clock cannot be compared with the launcher's.
	if l := p.Node.Launch; l != nil && l.Exit != nil && l.Host != p.Node.Host.Name {
		return true
	}
	return now.Sub(p.Observed) > staleAfter || run.Exit != nil && p.Observed.Before(run.Ended)
}
