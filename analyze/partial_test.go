package analyze

import (
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// An allocation may run many jobs, and its end explains only the one that it cut short.
func TestWhichJobSlurmEnded(t *testing.T) {
	for _, c := range []struct {
		phase  profile.Phase
		later  time.Duration
		causes string
		want   string
	}{
		{profile.Running, time.Second, "terminated time-limit", "time-limit"},
		{profile.Running, time.Second, "cancelled terminated", "cancelled"},
		{profile.Running, time.Hour, "time-limit", ""},
		{profile.Finalized, time.Second, "cancelled", ""},
	} {
		job := jobOf(1, 1)
		for _, p := range job.Ranks {
			p.Phase, p.Ended, p.Node.Allocation, p.Node.Endings = c.phase, true, &profile.Allocation{ID: "7"}, nil
			p.Observed = time.Unix(1e9, 0)
			p.Started = p.Observed.Add(-time.Minute)
			for cause := range strings.FieldsSeq(c.causes) {
				p.Node.Endings = append(p.Node.Endings, profile.Ending{Allocation: "7", Cause: cause, At: p.Observed.Add(c.later)})
			}
		}
		if r := analyzed(t, Options{}, job); r.Job.EndedBy != c.want || strings.HasPrefix(r.Conclusion, "Slurm job 7 ") != (c.want != "") {
			t.Errorf("%+v: %+v, %s", c, r.Job, r.Conclusion)
		}
	}
}
