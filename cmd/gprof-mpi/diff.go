package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/progress"
	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/diff"
	"github.com/gprof-mpi/gprof-mpi/internal/compare/difftext"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/web"
)

// gateStatus is the exit status for each way in which --fail-above fails.
var gateStatus = map[diff.Outcome]int{diff.TooSlow: 3, diff.Broken: 4}

func diffCommand() *cobra.Command {
	var (
		format, output, limit, drift string
		moreA, moreB                 []string
		schema                       bool
		choice                       analyze.Options
		options                      diff.Options
	)
	cmd := &cobra.Command{
		Use:   "diff DIR_A DIR_B",
		Short: "Compare two results, and say what explains the difference",
		Long: `Compare two results: what changed from A to B, what explains it, and whether it
is more than noise.

With --fail-above, the exit status is 3 if B's wall time is above the limit,
significant or not, and 4 if a run did not end well.`,
		Example: `  gprof-mpi diff before after
  gprof-mpi diff before after --fail-above 10
  gprof-mpi diff before after --format html -o diff.html
  gprof-mpi diff a1 b1 --a a2 --a a3 --b b2 --b b3`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 && !schema {
				return fmt.Errorf("diff takes two result folders, not %d; name A and B, and any repeats with --a and --b", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			format = strings.ToLower(format)
			switch {
			case format != "text" && format != "json" && format != "html":
				return fmt.Errorf("diff has no format %q; choose text or json, or html for a browser", format)
			case len(moreA)+len(moreB) > 0 && 1+min(len(moreA), len(moreB)) < diff.LeastRuns:
				return fmt.Errorf("side A has %d and side B %d of the %d runs that a spread needs; add more with --a and --b, or give no repeats",
					1+len(moreA), 1+len(moreB), diff.LeastRuns)
			}
			if err := cmp.Or(checkChoice(cmd, &choice, ""), checkPageOutput(format, output)); err != nil {
				return err
			}
			options.FailAbove, err = percentFlag(cmd, "fail-above", limit)
			if err != nil {
				return err
			}
			options.Drift, err = percentFlag(cmd, "drift", drift)
			if options.Drift != nil {
				*options.Drift /= 100
			}
			return err
		},
		RunE: action(func(_ *cobra.Command, args []string) error {
			if schema {
				return writeString(output, diff.Schema)
			}
			choice.Now = time.Now()
			a, err := readRuns(append(args[:1:1], moreA...), choice)
			if err != nil {
				return err
			}
			b, err := readRuns(append(args[1:2:2], moreB...), choice)
			if err != nil {
				return err
			}
			c, err := diff.Compare(a, b, options)
			if err == nil {
				err = writeComparison(output, format, c, a, b)
			}
			if err == nil && c.Gate != nil && c.Gate.Outcome != diff.Passed {
				return &exitError{status: gateStatus[c.Gate.Outcome], cause: errors.New(c.Gate.Message)}
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&format, "format", "f", "text", "the output's `FORMAT`: text, json or html")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` instead of stdout")
	flags.StringVar(&limit, "fail-above", "", "fail if B takes over `PERCENT` longer than A")
	flags.StringVar(&drift, "drift", "", "assume that identical runs differ by up to `PERCENT`")
	flags.StringArrayVar(&moreA, "a", nil, "add `DIR` as a repeat of A")
	flags.StringArrayVar(&moreB, "b", nil, "add `DIR` as a repeat of B")
	flags.IntVar(&choice.Job, "job", 0, "compare job `N` of each (default: the one with the most rank-seconds)")
	flags.StringVar(&choice.Region, "region", "", "compare the MPI_Pcontrol region `NAME` only")
	flags.BoolVar(&schema, "schema", false, schemaHelp)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"text", "json", "html"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// percentFlag returns nil for a flag that was not given. An empty one, as from an unset variable, must not turn the gate off.
func percentFlag(cmd *cobra.Command, name, text string) (*float64, error) {
	const most = 1e6
	if !cmd.Flags().Changed(name) {
		return nil, nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || math.IsNaN(percent) || percent < 0 || percent > most {
		return nil, fmt.Errorf("--%s %q is not a percentage from 0 to a million; give one such as 10 or 2.5", name, text)
	}
	return &percent, nil
}

// readRuns analyses the results of one side.
func readRuns(dirs []string, choice analyze.Options) ([]diff.Run, error) {
	var runs []diff.Run
	var seen []os.FileInfo
	meter := progress.Start()
	for _, dir := range dirs {
		p, err := meter.Open(dir)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(dir); err == nil {
			if slices.ContainsFunc(seen, func(earlier os.FileInfo) bool { return os.SameFile(info, earlier) }) {
				return nil, fmt.Errorf("%s is given twice for one side, which would hide the spread; give each run once", dir)
			}
			seen = append(seen, info)
		}
		r, err := meter.Analyze(p, choice)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		runs = append(runs, diff.Run{Name: dir, Report: r})
	}
	return runs, nil
}

func writeComparison(path, format string, c *diff.Comparison, a, b []diff.Run) error {
	return writeTo(path, func(w io.Writer, o exporters.Options) error {
		switch format {
		case "text":
			return difftext.Write(w, c, o.Color, o.Columns)
		case "html":
			return web.WriteDiff(w, c, reportOf(c.A, a), reportOf(c.B, b))
		}
		return jsonout.WriteJSON(w, c)
	})
}

// reportOf returns the report of the run that stands for a side.
func reportOf(side diff.Side, runs []diff.Run) *analyze.Report {
	return runs[slices.IndexFunc(runs, func(run diff.Run) bool { return run.Name == side.Result })].Report
}
