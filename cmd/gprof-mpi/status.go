package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/exporters"
)

func statusCommand() *cobra.Command {
	var format, ranks string
	options := analyze.Options{FiguresOnly: true, PreferRunning: true}
	cmd := &cobra.Command{
		Use:   "status [DIR]",
		Short: "Show where the ranks of a running job are, and explain a hang",
		Long: `Show where the ranks of a running job are, its profile so far, and any deadlock.

It only reads the result folder, which the job brings up to date every 2 seconds,
so it works on any machine that sees that. Without DIR, it takes the newest here.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("status has no format %q; choose text or json", format)
			}
			return checkChoice(cmd, &options, ranks)
		},
		RunE: action(func(_ *cobra.Command, args []string) error {
			report, err := readReport(args, options)
			if err != nil {
				return err
			}
			write := exporters.Status
			if json, _ := exporters.Lookup("json"); format == json.Name {
				write = json.Write
			}
			return writeTo("", func(w io.Writer, o exporters.Options) error { return write(w, report, o) })
		}),
	}
	cmd.Flags().StringVarP(&format, "format", "f", "text", "the output's `FORMAT`: text or json")
	cmd.Flags().IntVar(&options.Job, "job", 0, "show job `N`, from 1 (default: the largest that is running)")
	cmd.Flags().StringVar(&ranks, "rank", "", "show the ranks in `LIST` only, such as 0,4-7 or 0-62:2 or !3")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
