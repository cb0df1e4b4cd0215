//go:build linux && !reader

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/pmu"
)

// exportMode checks a variable, and leaves it in the environment that the ranks inherit. The first mode
// is the default, and a flag chooses the last.
func exportMode(variable string, modes []string, flag bool) error {
	mode := cmp.Or(os.Getenv(variable), modes[0])
	if flag {
		mode = modes[len(modes)-1]
	}
	if !slices.Contains(modes, mode) {
		return fmt.Errorf("%s is %q; choose one of %s", variable, mode, strings.Join(modes, ", "))
	}
	return os.Setenv(variable, mode)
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
