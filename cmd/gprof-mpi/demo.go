//go:build linux && !reader

package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/demo"
)

func demoCommand() *cobra.Command {
	var f runFlags
	cmd := simple("demo", "Build and profile a small, deliberately imbalanced MPI program", func() error {
		dir, err := os.MkdirTemp("", "gprof-mpi-demo-")
		if err != nil {
			return fmt.Errorf("%w; set TMPDIR to a writable folder", err)
		}
		defer os.RemoveAll(dir)
		program, err := demo.Build("", dir)
		if err != nil {
			return err
		}
		return f.run([]string{program})
	})
	f.register(cmd, 4)
	return cmd
}
