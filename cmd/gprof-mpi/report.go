package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/exporters"
)

func reportCommand() *cobra.Command {
	var (
		formatName, output, ranks string
		schema                    bool
		span                      spanFlags
		topDown                   topDownFlags
		format                    exporters.Format
		options                   analyze.Options
		completions               []cobra.Completion
	)
	long := "Write the report of a result: DIR, or the newest in the current folder.\n\nFormats:"
	for _, f := range exporters.Formats() {
		long += fmt.Sprintf("\n  %-8s %s", f.Name, f.Help)
		completions = append(completions, cobra.CompletionWithDesc(f.Name, f.Help))
	}
	cmd := &cobra.Command{
		Use:               "report [DIR]",
		Short:             "Write the report of a result",
		Long:              long,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			format, err = exporters.Lookup(formatName)
			if err != nil {
				return err
			}
			return cmp.Or(checkChoice(cmd, &options, ranks), span.check(cmd, format), topDown.check(cmd, format), checkPageOutput(format.Name, output))
		},
		RunE: action(func(_ *cobra.Command, args []string) error {
			if schema {
				return writeString(output, exporters.Schema)
			}
			if format.Binary && output == "" && term.IsTerminal(int(os.Stdout.Fd())) {
				return fmt.Errorf("the %s format is binary; write it to a file with -o", format.Name)
			}
			options.FiguresOnly = format.FiguresOnly && !topDown.chosen()
			report, err := readReport(args, options)
			if err != nil {
				return err
			}
			if format.Name != "text" || topDown.chosen() {
				for _, note := range report.Notes {
					say("%s", note.Message)
				}
			}
			if topDown.chosen() {
				return topDown.write(output, report)
			}
			if format.Check != nil {
				remark, err := format.Check(report, span.apply(exporters.Options{}))
				if err != nil {
					return err
				}
				if remark != "" {
					say("%s", remark)
				}
			}
			return writeTo(output, func(w io.Writer, o exporters.Options) error { return format.Write(w, report, span.apply(o)) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&formatName, "format", "f", "text", "the output's `FORMAT`")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` instead of stdout")
	flags.IntVar(&options.Job, "job", 0, "report on job `N`, from 1 (default: the one with the most rank-seconds)")
	flags.StringVar(&ranks, "rank", "", "report on the ranks in `LIST` only, such as 0,4-7 or 0-62:2 or !3")
	flags.StringVar(&options.Region, "region", "", "report on the MPI_Pcontrol region `NAME` only")
	flags.Float64Var(&span.from, "from", 0, "with perfetto, begin at `SECONDS` after MPI_Init")
	flags.Float64Var(&span.to, "to", 0, "with perfetto, end at `SECONDS` after MPI_Init (default: the run's end)")
	flags.BoolVar(&topDown.tree, "tree", false, "print the time by call path, from the outermost function down")
	flags.StringVar(&topDown.function, "source", "", "print the source of `FUNCTION` with the time of each line")
	flags.BoolVar(&schema, "schema", false, schemaHelp)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(completions, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
