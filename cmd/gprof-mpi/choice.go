package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gprof-mpi/gprof-mpi/analyze"
)

// checkChoice checks whichever of --job, --region and --rank were given, and puts the ranks into the options.
func checkChoice(cmd *cobra.Command, options *analyze.Options, ranks string) (err error) {
	switch {
	case cmd.Flags().Changed("job") && options.Job < 1:
		return fmt.Errorf("there is no job %d: jobs are numbered from 1", options.Job)
	case cmd.Flags().Changed("region") && options.Region == "":
		return errors.New("--region is empty; give a name from the report's table of regions")
	case cmd.Flags().Changed("rank"):
		options.Ranks, err = analyze.ParseRanks(ranks)
	}
	return err
}

// checkPageOutput keeps a web page from scrolling through a terminal.
func checkPageOutput(format, output string) error {
	if format == "html" && output == "" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("the html format is for a browser; write it to a file with -o, such as -o report.html")
	}
	return nil
}
