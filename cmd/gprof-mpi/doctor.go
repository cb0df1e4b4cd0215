//go:build linux && !reader

package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/cmd/gprof-mpi/internal/doctor"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

func doctorCommand() *cobra.Command {
	return simple("doctor", "Check this machine, and say how to mend each problem", func() error {
		executable, err := os.Executable()
		if err != nil {
			return err
		}
		problems := 0
		doctor.Examine(executable, func(c doctor.Check) {
			fmt.Printf("%-8s %-9s %s\n", c.Level, c.Topic, human.Plain(c.Text))
			if c.Level == doctor.Problem {
				problems++
			}
		})
		if problems > 0 {
			return fmt.Errorf("found %s", human.Count(problems, "problem"))
		}
		return nil
	})
}
