package slurm

import (
	"strings"
	"testing"
	"time"
)

func TestCauseOfAnEnd(t *testing.T) {
	for _, c := range []struct {
		state      string
		terminated bool
		want       string
	}{
		{"RUNNING|None", true, ""},
		{"FAILED|NonZeroExitCode", false, ""},
		{"COMPLETING|None", false, ""},
		{"COMPLETING|None", true, "cancelled"},
		{"CANCELLED|None", false, "cancelled"},
		{"COMPLETING|TimeLimit", true, "time-limit"},
		{"TIMEOUT|TimeLimit", false, "time-limit"},
		{"COMPLETING|NodeDown", true, "node-failure"},
		{"PREEMPTED|None", true, "preempted"},
		{"OUT_OF_MEMORY|OutOfMemory", false, "out-of-memory"},
	} {
		job, ok := parseJob("12|" + c.state + "|1800000000|N/A|login|77|n[1-2]\n")
		if !ok || job.cause(c.terminated) != c.want || job.Hosts != "n[1-2]" || !job.End.Equal(time.Unix(1800000000, 0)) || !job.submitted.IsZero() {
			t.Errorf("%+v: %+v", c, job)
		}
	}
}

func FuzzJob(f *testing.F) {
	f.Add("12|RUNNING|None|1|2|login|77|n1")
	f.Add("slurm_load_jobs error: Invalid job id specified")
	f.Fuzz(func(t *testing.T, line string) {
		// The ID becomes part of a file's name.
		if job, ok := parseJob(line); ok && (job.ID == "" || strings.Trim(job.ID, "0123456789") != "") {
			t.Errorf("%q", job.ID)
		}
	})
}
