package mpitest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Job is a command in a sandbox. It leads a process group of its own.
type Job struct {
	*exec.Cmd
	Out, Err bytes.Buffer
	s        *Sandbox
}

// Command prepares a command.
func (s *Sandbox) Command(args ...string) *Job { return s.command(timeLimit, args) }

func (s *Sandbox) command(limit time.Duration, args []string) *Job {
	parent := s.Context()
	if limit > timeLimit { // a cluster outlives its test, to be inspected
		parent = context.WithoutCancel(parent)
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	s.Cleanup(cancel)
	if s.enter != "" {
		args = append([]string{s.enter}, args...)
	} else if args[0] == "gprof-mpi" {
		args = append([]string{s.Executable}, args[1:]...)
	}
	j := &Job{Cmd: exec.CommandContext(ctx, args[0], args[1:]...), s: s}
	j.Dir, j.Env, j.Stdout, j.Stderr = s.Dir, s.Env, &j.Out, &j.Err
	j.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		j.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	j.Cancel = func() error { return syscall.Kill(-j.Process.Pid, syscall.SIGTERM) }
	j.WaitDelay = 5 * time.Second
	return j
}

// Begin starts the job.
func (j *Job) Begin() *Job {
	j.s.Helper()
	j.s.Check(j.Start())
	return j
}

// End waits for the job, whatever its exit status.
func (j *Job) End() *Job {
	j.s.Helper()
	if err := j.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			j.s.Fatalf("%v\n%s", err, j)
		}
	}
	if strings.Contains(j.Err.String(), "DATA RACE") {
		j.s.Error(j)
	}
	return j
}

// Code returns the exit status, or -1 after a signal.
func (j *Job) Code() int { return j.ProcessState.ExitCode() }

// Want requires an exit status, and texts on stderr.
func (j *Job) Want(status int, parts ...string) *Job {
	j.s.Helper()
	j.s.WantText(j.Err.String(), parts...)
	if j.Code() != status {
		j.s.Errorf("want the status %d from %s", status, j)
	}
	return j
}

// WantOutput requires exactly this on stdout.
func (j *Job) WantOutput(text string) {
	j.s.Helper()
	if j.Out.String() != text {
		j.s.Errorf("want the output:\n%s\nfrom %s", text, j)
	}
}

func (j *Job) String() string {
	return fmt.Sprintf("%s: %s\nstdout:\n%s\nstderr:\n%s", j.Cmd, j.ProcessState, &j.Out, &j.Err)
}

// Try runs a command, whatever its exit status.
func (s *Sandbox) Try(args ...string) *Job {
	s.Helper()
	return s.Command(args...).Begin().End()
}

// Must runs a command that has to succeed.
func (s *Sandbox) Must(args ...string) *Job {
	s.Helper()
	j := s.Try(args...)
	if j.Code() != 0 {
		s.Fatal(j)
	}
	return j
}
