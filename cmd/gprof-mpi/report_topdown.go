package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/exporters"
)

// topDownFlags holds --tree and --source, which each replace the text report.
type topDownFlags struct {
	tree     bool
	function string
}

func (f topDownFlags) chosen() bool { return f.tree || f.function != "" }

func (f topDownFlags) check(cmd *cobra.Command, format exporters.Format) error {
	switch {
	case cmd.Flags().Changed("source") && f.function == "":
		return errors.New("--source is empty; name a function, as the hotspots or --tree show it")
	case f.tree && f.function != "":
		return errors.New("--tree and --source are two reports; give one")
	case f.chosen() && format.Name != "text":
		return fmt.Errorf("--tree and --source write text, not %s; leave out --format. The formats pprof and folded have stacks too", format.Name)
	}
	return nil
}

// write finds the function before it creates the output, so that a wrong name leaves an earlier file as it is.
func (f topDownFlags) write(output string, r *analyze.Report) error {
	if f.tree {
		return writeTo(output, func(w io.Writer, o exporters.Options) error { return exporters.Tree(w, r, o) })
	}
	listing, err := r.List(f.function)
	if err != nil {
		return err
	}
	return writeTo(output, func(w io.Writer, o exporters.Options) error { return exporters.Source(w, r, listing, o) })
}
