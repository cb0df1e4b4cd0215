package collect

import (
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// filesSource holds a rank's files to their limit, keeps secrets out of their paths, and has one that writes after finalize recorded again.
func filesSource(j *job) {
	secretsOf := map[*rank]secrets.Values{}
	j.hooks.admit = append(j.hooks.admit, func(a arrival) { secretsOf[a.rank] = secrets.ValuesIn(a.env) })
	j.hooks.amend = append(j.hooks.amend, func(r *rank, p *profile.Process) {
		p.Files = profile.FoldedFiles(p.Files, p.Size)
		for i := range p.Files {
			p.Files[i].Path = secretsOf[r].Hide(p.Files[i].Path)
		}
	})
	j.hooks.activity = append(j.hooks.activity, func(p *profile.Process) (bytes uint64) {
		for i := range p.Files {
			bytes += p.Files[i].Write.Bytes
		}
		return bytes
	})
}
