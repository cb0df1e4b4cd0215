package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// python prints each function's share of a solver beside py-spy's, from one run, and then what `run` adds to that solver.
// On the small grid it calls MPI all the time.
func (b *bench) python() error {
	script, err := os.ReadFile("testdata/bench/solver.py")
	if err != nil {
		return err
	}
	solver := func(side, steps int) workload {
		withSteps := func(steps int) string {
			return strings.Replace(string(script), "int(sys.argv[1])", strconv.Itoa(steps), 1)
		}
		command := []string{"/usr/bin/python3", "solver.py", "-", strconv.Itoa(side)}
		return workload{fmt.Sprint("side-", side), "solver.py", command, withSteps, steps, 1, false}
	}
	small, large := solver(120, 3000), solver(700, 50)
	if err := os.WriteFile(filepath.Join(b.dir, small.file), []byte(small.input(small.size)), 0o666); err != nil {
		return err
	}
	if err := b.besidePySpy(small); err != nil {
		return err
	}
	if err := b.addedTo(large); err != nil {
		return err
	}
	return b.addedTo(small)
}

// besidePySpy runs one rank, whose time in MPI is then too short to matter.
func (b *bench) besidePySpy(w workload) error {
	pySpy := filepath.Join(os.Getenv("GPROF_MPI_TEST_PYTHONS"), "py-spy/bin/py-spy")
	// When py-spy pauses its child for each sample, it can leave it stopped for good.
	command := append([]string{b.executable, "run", "-o", "spied", "--", pySpy, "record", "--nonblocking", "--format", "raw", "--nolineno", "-o", "spied.txt", "--"}, w.command...)
	// py-spy's exit status is of no use: it fails if its child ends between two of its samples.
	_, runErr := execute(b.dir, []string{"OPENBLAS_NUM_THREADS=1"}, command...)
	theirs, err := os.ReadFile(filepath.Join(b.dir, "spied.txt"))
	if err != nil {
		return fmt.Errorf("%w: %w", err, runErr)
	}
	ours, err := execute(b.dir, nil, b.executable, "report", "spied", "--format", "folded")
	if err != nil {
		return err
	}
	fmt.Println("Shares of a Python solver's functions with what they call, in percent: gprof-mpi, py-spy")
	for _, function := range []string{"source", "solve", "laplace", "dot", "halo"} {
		fmt.Printf("  %-8s %5.1f %5.1f\n", function, 100*foldedShare(ours, function), 100*foldedShare(string(theirs), function))
	}
	return nil
}

// foldedShare returns the part of some folded stacks' time on a CPU that lies within a function.
func foldedShare(folded, function string) float64 {
	var within, all float64
	for line := range strings.Lines(folded) {
		end := strings.LastIndexByte(line, ' ')
		weight, _ := strconv.ParseFloat(strings.TrimSpace(line[end+1:]), 64)
		if strings.HasPrefix(line, "[off CPU") {
			continue
		}
		all += weight
		if strings.Contains(line, ";"+function+";") || strings.Contains(line, ";"+function+" ") {
			within += weight
		}
	}
	return within / all
}
