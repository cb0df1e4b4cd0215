package collect

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// slurmSource records the job's allocation. On the node of rank 0 it also asks Slurm why a job has ended early.
func slurmSource(j *job) {
	var client slurm.Client
	var ofRankZero *profile.Allocation
	asked := false
	j.hooks.admit = append(j.hooks.admit, func(a arrival) {
		allocation := slurm.AllocationOf(a.env)
		if a.rank == j.ranks[0] {
			j.tables.Node.Allocation = allocation
		}
		if a.placement.Rank == 0 && ofRankZero == nil {
			client = slurm.NewClient(a.env)
			ofRankZero = allocation
		}
	})
	unfinished := func(r *rank) bool { return r.last != nil && r.last.Phase != profile.Finalized && !r.last.Exited }
	j.hooks.ending = append(j.hooks.ending, func(gotSIGTERM bool) {
		if ofRankZero == nil || asked || !j.folder.created || !slices.ContainsFunc(j.ranks, unfinished) {
			return
		}
		asked = true
		dir := j.folder.dir
		j.backgroundTasks.Go(func() { client.RecordEnding(dir, ofRankZero.ID, gotSIGTERM) })
	})
}
