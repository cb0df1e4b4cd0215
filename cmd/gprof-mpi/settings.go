//go:build linux && !reader

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/pmu"
)

// exportMode checks a variable, and leaves it in the environment that the ranks inherit. A flag chooses its last mode.
func exportMode(variable settings.Variable, flag bool) error {
	mode, err := variable.Value(os.Getenv)
	if flag {
		mode, err = variable.Modes[len(variable.Modes)-1], nil
	}
	if err != nil {
		return err
	}
	return os.Setenv(variable.Name, mode)
}

// exportEvents checks --events, or the variable in its absence, and leaves it in the environment that the ranks inherit.
func exportEvents(flag []string, sampling bool) error {
	const variable = "GPROF_MPI_EVENTS"
	source, list := "--events", strings.Join(flag, ",")
	switch {
	case flag == nil && sampling:
		source, list = variable, os.Getenv(variable)
	case list != "" && !sampling:
		return errors.New("--events needs sampling; leave out --no-sample, or give a sample rate above 0")
	}
	if err := pmu.CheckEvents(list); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	// Even if it is empty: Open MPI warns of a variable that -x names and that is not set.
	return os.Setenv(variable, list)
}
