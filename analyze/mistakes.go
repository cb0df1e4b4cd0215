package analyze

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/hangs"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// commNames names communicators as the report's list does.
type commNames map[string]string

func (names commNames) of(p *profile.Process, comm int) string {
	if comm < 0 {
		return ""
	}
	c := p.Comms[comm]
	return cmp.Or(names[fmt.Sprintf("%016x", c.ID)], c.Name, "a communicator from "+cmp.Or(c.Origin, "elsewhere"))
}

// addMistakes says where the ranks of a job that has not finished are, and puts what is wrong with it before the other findings.
func addMistakes(r *Report, run profile.Run, job *profile.Job, now time.Time) {
	names := commNames{}
	for _, c := range r.MPI.Communicators {
		names[c.ID] = c.Name
	}
	mistakes := findMismatches(r, job, names)
	if r.Job.Status != report.Completed {
		ranks := hangs.Analyze(job, func(p *profile.Process) bool { return r.Job.EndedBy == "" && isLost(run, p, now) })
		r.Positions = positionsOf(r, ranks, names)
		if r.Unseen == nil { // else an unseen call may be what ends the wait
			mistakes = append(mistakes, findDeadlock(ranks, names)...)
		}
	}
	if len(mistakes) > 0 && r.Job.Status != report.Completed { // the time that they cost is no matter of speed
		r.Findings = nil
	}
	r.Findings = append(append([]report.Finding{}, mistakes...), r.Findings...)
}
