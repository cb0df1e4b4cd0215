//go:build linux

// Package summary prints what `run` says when its command has ended.
package summary

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/progress"
	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/host/addrspace"
	"github.com/gprof-mpi/gprof-mpi/internal/launch"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Summary is the short report on a result that has just been recorded. It goes to stderr.
type Summary struct {
	launch.Recorded
	// Quiet leaves out everything but problems.
	Quiet bool
	Style exporters.Options
	Say   func(format string, args ...any)
}

// PrintSafely prints the summary. Go cannot recover from a lack of memory, which would cost
// the command's exit status. So under a limit, a child process takes that risk.
func (s Summary) PrintSafely() {
	if s.OthersAreWaiting {
		s.printLocation()
		return
	}
	limit, limited := addrspace.Limit()
	if !limited {
		s.Print()
		return
	}
	child := exec.Command(s.Executable, "summarize", "--quiet="+strconv.FormatBool(s.Quiet),
		"--per-rank="+strconv.FormatBool(s.PerRank), "--warned="+strconv.FormatBool(s.Warned), "--", s.Dir, s.AbsoluteDir)
	// Its own stderr is discarded, because Go's runtime prints its crash there.
	child.ExtraFiles = []*os.File{os.Stderr}
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if child.Run() != nil {
		s.Say("the result is in %s, but summarising it failed under `ulimit -v %d`; raise that limit, or use another machine, for: %s",
			s.Dir, limit>>10, result.ReportCommand(s.Dir))
	}
}

func (s Summary) printLocation() {
	var where string
	if host, _ := os.Hostname(); s.PerRank && cmp.Or(os.Getenv("SLURM_STEP_NUM_NODES"), "1") != "1" {
		where = " (written on " + human.Plain(host) + ")"
	}
	if !s.Quiet {
		fmt.Fprintf(os.Stderr, "Full report%s: %s\n", where, result.ReportCommand(s.Dir))
	}
}

// Print prints the summary from this process.
func (s Summary) Print() {
	defer func() {
		if fault := recover(); fault != nil {
			s.Say("the result is in %s, but a fault of gprof-mpi keeps it from being summarised: %v; please report this", s.Dir, fault)
		}
	}()
	collect.Sync(s.AbsoluteDir, "")
	var r *analyze.Report
	var meter *progress.Meter
	if !s.Quiet {
		meter = progress.Start()
	}
	p, err := result.Await(s.AbsoluteDir, s.PerRank, meter.Open)
	if err == nil {
		r, err = meter.Analyze(p, analyze.Options{Now: time.Now(), FiguresOnly: true})
	}
	switch {
	case errors.Is(err, analyze.ErrNoJob) && s.Warned:
	case err != nil:
		s.Say("%v", err)
	case s.Quiet:
		troubled := func(j report.OtherJob) bool { return j.Status != report.Completed }
		if r.Job.Status == report.Lost || slices.ContainsFunc(r.OtherJobs, troubled) {
			s.Say("%s", r.Conclusion)
		}
		for _, mistake := range r.Mistakes() {
			s.Say("%s", mistake.Message)
		}
		for _, note := range r.Notes {
			s.Say("%s", note.Message)
		}
	default:
		fmt.Fprintln(os.Stderr)
		if exporters.Summary(os.Stderr, r, s.Style) == nil {
			s.printLocation()
		}
	}
}
