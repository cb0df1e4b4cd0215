//go:build linux && !reader

package main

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

	"github.com/spf13/cobra"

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

// summary is the short report that `run` writes to stderr when its command has ended.
type summary struct {
	launch.Recorded
	quiet bool // only problems are printed
}

// printSafely prints the summary. Go cannot recover from a lack of memory, which would cost
// the command's exit status. So under a limit, a child process takes that risk.
func (s summary) printSafely() {
	if s.OthersAreWaiting {
		s.printLocation()
		return
	}
	limit, limited := addrspace.Limit()
	if !limited {
		s.print()
		return
	}
	child := exec.Command(s.Executable, "summarize", "--quiet="+strconv.FormatBool(s.quiet),
		"--per-rank="+strconv.FormatBool(s.PerRank), "--warned="+strconv.FormatBool(s.Warned), "--", s.Dir, s.AbsoluteDir)
	// Its own stderr is discarded, because Go's runtime prints its crash there.
	child.ExtraFiles = []*os.File{os.Stderr}
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if child.Run() != nil {
		say("the result is in %s, but summarising it failed under `ulimit -v %d`; raise that limit, or use another machine, for: %s",
			s.Dir, limit>>10, result.ReportCommand(s.Dir))
	}
}

func summarizeCommand() *cobra.Command {
	var s summary
	cmd := &cobra.Command{
		Use: "summarize DIR PATH", Short: "Print a summary on descriptor 3; `run` starts it", Hidden: true, Args: cobra.ExactArgs(2),
		Run: func(_ *cobra.Command, args []string) {
			// The old value must stay in use, or the garbage collector would close its descriptor.
			defer os.Stderr.Close()
			os.Stderr = os.NewFile(3, "stderr")
			addrspace.MakeRoom()
			s.Dir, s.AbsoluteDir = args[0], args[1]
			s.print()
		},
	}
	cmd.Flags().BoolVar(&s.quiet, "quiet", false, "print problems only")
	cmd.Flags().BoolVar(&s.PerRank, "per-rank", false, "wait for the other ranks' files")
	cmd.Flags().BoolVar(&s.Warned, "warned", false, "say nothing of an empty result")
	return cmd
}

func (s summary) printLocation() {
	var where string
	if host, _ := os.Hostname(); s.PerRank && cmp.Or(os.Getenv("SLURM_STEP_NUM_NODES"), "1") != "1" {
		where = " (written on " + human.Plain(host) + ")"
	}
	if !s.quiet {
		fmt.Fprintf(os.Stderr, "Full report%s: %s\n", where, result.ReportCommand(s.Dir))
	}
}

func (s summary) print() {
	defer func() {
		if fault := recover(); fault != nil {
			say("the result is in %s, but a fault of gprof-mpi keeps it from being summarised: %v; please report this", s.Dir, fault)
		}
	}()
	collect.Sync(s.AbsoluteDir, "")
	var r *analyze.Report
	var meter *progress.Meter
	if !s.quiet {
		meter = progress.Start()
	}
	p, err := result.Await(s.AbsoluteDir, s.PerRank, meter.Open)
	if err == nil {
		r, err = meter.Analyze(p, analyze.Options{Now: time.Now(), FiguresOnly: true})
	}
	switch {
	case errors.Is(err, analyze.ErrNoJob) && s.Warned:
	case err != nil:
		say("%v", err)
	case s.quiet:
		troubled := func(j report.OtherJob) bool { return j.Status != report.Completed }
		if r.Job.Status == report.Lost || slices.ContainsFunc(r.OtherJobs, troubled) {
			say("%s", r.Conclusion)
		}
		for _, mistake := range r.Mistakes() {
			say("%s", mistake.Message)
		}
		for _, note := range r.Notes {
			say("%s", note.Message)
		}
	default:
		fmt.Fprintln(os.Stderr)
		if exporters.Summary(os.Stderr, r, optionsFor(os.Stderr)) == nil {
			s.printLocation()
		}
	}
}
