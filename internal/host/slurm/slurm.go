// Package slurm asks Slurm about jobs, through its own commands. It asks seldom: when a job has
// ended early, or files have to be fetched, and then from one process and not from every node.
package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// timeout bounds one query, and the wait for a job that is being ended.
const timeout = 5 * time.Second

// Client is an environment in which Slurm's commands work.
type Client struct{ env environ.List }

// NewClient takes from an environment what finds Slurm, and nothing that would narrow its answers.
func NewClient(env environ.List) Client {
	return Client{env.Keep(func(name string) bool {
		return name == "PATH" || name == "LD_LIBRARY_PATH" || name == "HOME" || IsConnectionVariable(name)
	}).Set("SLURM_TIME_FORMAT", "%s")}
}

// IsConnectionVariable reports whether a variable tells Slurm's commands where the controller is, or who asks.
func IsConnectionVariable(name string) bool {
	return slices.Contains([]string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}, name)
}

// AllocationOf returns the allocation in which a process runs, or nil.
func AllocationOf(env environ.List) *profile.Allocation {
	if id := env.Get("SLURM_JOB_ID"); isID(id) {
		return &profile.Allocation{ID: id, Hosts: env.Get("SLURM_JOB_NODELIST")}
	}
	return nil
}

func isID(text string) bool {
	_, err := strconv.ParseUint(text, 10, 64)
	return err == nil
}

func (c Client) command(name string, args ...string) (*exec.Cmd, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	cmd := exec.CommandContext(ctx, c.env.Find(name), args...)
	cmd.Env = c.env
	cmd.WaitDelay = time.Second
	return cmd, cancel
}

// ask returns the lines of a command's output, and none if it fails.
func (c Client) ask(name string, args ...string) []string {
	cmd, cancel := c.command(name, args...)
	defer cancel()
	out, err := cmd.Output()
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// Hosts expands a list such as n[1-4].
func (c Client) Hosts(list string) []string {
	if list == "" || list[0] == '-' {
		return nil
	}
	return c.ask("scontrol", "show", "hostnames", list)
}

// EndStep ends the step of which a process is a task, if that spans several nodes.
func EndStep(env environ.List) {
	job, step := env.Get("SLURM_JOB_ID"), env.Get("SLURM_STEP_ID")
	if isID(job) && isID(step) && isID(env.Get("SLURM_STEP_NUM_NODES")) && env.Get("SLURM_STEP_NUM_NODES") != "1" {
		NewClient(env).ask("scancel", job+"."+step)
	}
}

// HasPMIx reports whether srun offers it.
func (c Client) HasPMIx() bool {
	cmd, cancel := c.command("srun", "--mpi=list")
	defer cancel()
	out, _ := cmd.CombinedOutput() // older releases list them on stderr
	return slices.Contains(strings.Fields(string(out)), "pmix")
}

// Job is what Slurm says of one.
type Job struct {
	profile.Allocation
	State, Reason string
	// End is when it ended, or when it is to.
	End time.Time

	submitted     time.Time
	host, session string
}

// Fields of the width 0 are neither padded nor cut, and end with the suffix.
const squeueFormat = "JobID:0|,State:0|,Reason:0|,EndTime:0|,SubmitTime:0|,AllocNodes:0|,AllocSID:0|,NodeList:0"

func parseJob(line string) (Job, bool) {
	f := strings.Split(strings.TrimSpace(line), "|")
	if len(f) != 8 || !isID(f[0]) {
		return Job{}, false
	}
	return Job{
		Allocation: profile.Allocation{ID: f[0], Hosts: f[7]}, State: f[1], Reason: f[2],
		End: parseTime(f[3]), submitted: parseTime(f[4]), host: f[5], session: f[6],
	}, true
}

func parseTime(text string) time.Time {
	seconds, err := strconv.ParseInt(text, 10, 40)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// newestJob returns the newest job that passes a test.
func (c Client) newestJob(filter string, test func(Job) bool) (newest Job, found bool) {
	for _, line := range c.ask("squeue", "--noheader", "--states=all", filter, "--Format="+squeueFormat) {
		job, ok := parseJob(line)
		if ok && test(job) && cmp.Or(len(job.ID)-len(newest.ID), cmp.Compare(job.ID, newest.ID)) > 0 {
			newest = job
		}
	}
	return newest, newest.ID != ""
}

// Job returns a job, if Slurm still knows it.
func (c Client) Job(id string) (Job, bool) {
	return c.newestJob("--jobs="+id, func(j Job) bool { return j.ID == id })
}

// SubmittedAt returns the last job that this session submitted at about the given time.
func (c Client) SubmittedAt(at time.Time) (Job, bool) {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	session, _ := unix.Getsid(0)
	return c.newestJob(fmt.Sprint("--user=", os.Getuid()), func(j Job) bool {
		from, _, _ := strings.Cut(j.host, ".")
		after := j.submitted.Sub(at.Truncate(time.Second))
		return from == host && j.session == strconv.Itoa(session) && after >= 0 && after < timeout
	})
}

// cause says why Slurm has ended the job, if it has. While the job's processes are still being ended, its
// state is hidden, and one that returned by itself looks the same: only SIGTERM tells the two apart.
func (j Job) cause(terminated bool) string {
	switch {
	case j.State == "TIMEOUT" || j.State == "DEADLINE" || j.State == "COMPLETING" && j.Reason == "TimeLimit":
		return "time-limit"
	case j.State == "NODE_FAIL" || j.State == "COMPLETING" && j.Reason == "NodeDown":
		return "node-failure"
	case j.State == "OUT_OF_MEMORY":
		return "out-of-memory"
	case j.State == "PREEMPTED":
		return "preempted"
	case j.State == "CANCELLED" || j.State == "COMPLETING" && terminated:
		return "cancelled"
	}
	return ""
}

// RecordEnding stores in the result dir why Slurm has ended a job, if it has.
// A process that has been sent SIGTERM says so. It may be killed at any moment, and so writes first and asks then.
func (c Client) RecordEnding(dir, id string, terminated bool) {
	name := id + "-" + strings.ToLower(rand.Text()[:8])
	ending := profile.Ending{Allocation: id, Cause: "terminated", At: time.Now()}
	if terminated && profile.WriteEnding(dir, name, ending) != nil {
		return
	}
	deadline := time.Now().Add(timeout)
	for pause := 100 * time.Millisecond; time.Now().Before(deadline); pause *= 2 {
		job, known := c.Job(id)
		if !known {
			return
		}
		ending.Cause = job.cause(terminated)
		if ending.Cause != "" || terminated {
			if !job.End.IsZero() && !terminated {
				ending.At = job.End
			}
			_ = profile.WriteEnding(dir, name, ending) // the job's own files matter, and their writer complains
			return
		}
		if job.State != "COMPLETING" {
			return
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
