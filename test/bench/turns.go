package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// A shared host's speed changes by more from one minute to the next than a profiler costs.
// So two jobs that are to be compared take short turns on the same cores, and meet the same changes.
const turn = 250 * time.Millisecond

// alternatingJob is a job that runs only in its turns. It has a folder to itself, by which its
// processes are known, since a collector is not the launcher's child.
type alternatingJob struct {
	cmd       *exec.Cmd
	output    bytes.Buffer
	ended     chan error
	processes []*process.Process
	seconds   float64
	done      bool
}

// takeTurns runs the commands to their ends, and returns the time for which each ran.
func takeTurns(limit time.Duration, commands ...*exec.Cmd) ([]float64, error) {
	jobs := make([]*alternatingJob, len(commands))
	for i, cmd := range commands {
		jobs[i] = &alternatingJob{cmd: cmd}
		defer jobs[i].abandon()
	}
	seconds := make([]float64, len(jobs))
	deadline := time.Now().Add(limit)
	for unfinished := true; unfinished; {
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%s took over %s", commands[0], limit)
		}
		unfinished = false
		for i, p := range jobs {
			if err := p.takeTurn(); err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", p.cmd, err, &p.output)
			}
			seconds[i] = p.seconds
			unfinished = unfinished || !p.done
		}
	}
	return seconds, nil
}

func (p *alternatingJob) takeTurn() error {
	if p.done {
		return nil
	}
	start := time.Now()
	if p.ended == nil {
		p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
		if err := p.cmd.Start(); err != nil {
			return err
		}
		p.ended = make(chan error, 1)
		go func() { p.ended <- p.cmd.Wait() }()
	}
	p.signal(syscall.SIGCONT)
	// Launchers treat these signals as job control. So the first turn lasts until the ranks
	// are up, and after it the launcher is let be.
	length := turn
	if p.processes == nil {
		length = 6 * turn
	}
	var err error
	select {
	case err = <-p.ended:
		p.done = true
	case <-time.After(length):
		if p.processes == nil {
			err = p.findProcesses()
		}
		p.signal(syscall.SIGSTOP)
	}
	p.seconds += time.Since(start).Seconds()
	return err
}

// findProcesses finds the ranks and the collector.
func (p *alternatingJob) findProcesses() error {
	all, err := process.Processes()
	for _, q := range all {
		if cwd, _ := q.Cwd(); cwd == p.cmd.Dir && isRank(q) {
			p.processes = append(p.processes, q)
		}
	}
	if err == nil && len(p.processes) == 0 {
		err = errors.New("its ranks had not started by the end of its first turn")
	}
	return err
}

// isRank says whether a process is a rank of Open MPI or Hydra, or a collector.
func isRank(p *process.Process) bool {
	environment, _ := p.Environ()
	arguments, _ := p.CmdlineSlice()
	return slices.Contains(arguments, "collect") || slices.ContainsFunc(environment, func(v string) bool {
		return strings.HasPrefix(v, "OMPI_COMM_WORLD_RANK=") || strings.HasPrefix(v, "PMI_RANK=")
	})
}

func (p *alternatingJob) signal(s syscall.Signal) {
	for _, q := range p.processes {
		_ = q.SendSignal(s) // it may have ended
	}
}

// abandon ends a job that has not finished.
func (p *alternatingJob) abandon() {
	if p.ended != nil && !p.done {
		p.signal(syscall.SIGCONT)
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		<-p.ended //nolint:errcheck // it ends by that signal
	}
}
