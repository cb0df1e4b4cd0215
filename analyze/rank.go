package analyze

import "github.com/gprof-mpi/gprof-mpi/profile"

func describeRank(p *profile.Process) Rank {
	r := Rank{
		Rank: int(p.Rank), Host: p.Node.Host.Name, PID: p.PID, Finalized: p.Phase == profile.Finalized,
		Threads: make([]Thread, len(p.Threads)),
	}
	if hasWall(p) {
		r.WallSeconds, r.MPISeconds = new(p.Wall.Seconds()), new(p.MPI.Seconds())
		r.ComputeSeconds = new((p.Wall - p.MPI).Seconds())
	}
	if u := p.Usage; u != nil {
		r.CPUSeconds, r.PeakMemoryBytes = new((u.User + u.System).Seconds()), &u.PeakMemoryBytes
	}

	if off := offCPUOf(p); off != nil {
		r.OffCPUSeconds = new(off.Seconds())
	}
	var hotspots map[int][]Share
	r.Hotspots, hotspots = ownHotspots(p)

	callers := 0
	for _, t := range p.Threads {
		if t.MPICalls > 0 {
			callers++
		}
	}
	all, byThread := byFunction{}, map[int]byFunction{}
	for i := range p.Calls {
		c := &p.Calls[i]
		all.add(p, c)
		if callers > 1 {
			group(byThread, c.Thread).add(p, c)
		}
	}
	r.Functions = all.list()
	for i, t := range p.Threads {
		r.Threads[i] = Thread{
			TID: t.TID, Main: t.Main, MPICalls: t.MPICalls, MPISeconds: t.MPITime.Seconds(), Functions: byThread[i].list(),
			MPIHelper: t.Helper, Hotspots: hotspots[i],
		}
		r.Threads[i].setUsage(t.Usage)
		if t.Open != nil {
			r.Threads[i].UnfinishedCall = p.Node.Functions[t.Open.Function].Name
		}
	}
	return r
}

func (t *Thread) setUsage(u *profile.ThreadUsage) {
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
