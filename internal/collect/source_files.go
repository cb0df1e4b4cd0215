package collect

import "github.com/gprof-mpi/gprof-mpi/profile"

// filesSource holds a rank's files to their limit, and has one that writes after finalize recorded again.
func filesSource(j *job) {
	j.hooks.amend = append(j.hooks.amend, func(_ *rank, p *profile.Process) { p.Files = profile.FoldedFiles(p.Files, p.Size) })
	j.hooks.activity = append(j.hooks.activity, func(p *profile.Process) (bytes uint64) {
		for i := range p.Files {
			bytes += p.Files[i].Write.Bytes
		}
		return bytes
	})
}
