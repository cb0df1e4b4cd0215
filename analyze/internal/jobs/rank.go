package jobs

import (
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/view"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// DescribeRank gives the facts of a rank and its threads that need no table.
func DescribeRank(p *profile.Process) report.Rank {
	r := report.Rank{
		Rank: int(p.Rank), Host: p.Node.Host.Name, PID: p.PID, Finalized: p.Phase == profile.Finalized,
		Threads: make([]report.Thread, len(p.Threads)),
	}
	if view.HasWall(p) {
		r.WallSeconds, r.MPISeconds = new(p.Wall.Seconds()), new(p.MPI.Seconds())
		r.ComputeSeconds = new((p.Wall - p.MPI).Seconds())
	}
	if u := p.Usage; u != nil {
		r.CPUSeconds, r.PeakMemoryBytes = new((u.User + u.System).Seconds()), &u.PeakMemoryBytes
	}
	for i, t := range p.Threads {
		r.Threads[i] = report.Thread{TID: t.TID, Main: t.Main, MPICalls: t.MPICalls, MPISeconds: t.MPITime.Seconds(), MPIHelper: t.Helper}
		setUsage(&r.Threads[i], t.Usage)
		if t.Open != nil {
			r.Threads[i].UnfinishedCall = p.Node.Functions[t.Open.Function].Name
		}
	}
	return r
}

func setUsage(t *report.Thread, u *profile.ThreadUsage) {
	if u == nil {
		return
	}
	t.CPUSeconds, t.AllowedCPUs, t.Migrations = new(u.CPU.Seconds()), u.AllowedCPUs, u.Migrations
	t.VoluntarySwitches, t.InvoluntarySwitches = &u.VoluntarySwitches, &u.InvoluntarySwitches
	t.MinorFaults, t.MajorFaults = &u.MinorFaults, &u.MajorFaults
	if u.Queued != nil {
		t.QueuedSeconds = new(max(u.Queued.Seconds(), 0))
	}
}
