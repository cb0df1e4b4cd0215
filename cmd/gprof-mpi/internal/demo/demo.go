// Package demo builds the example program that is embedded in gprof-mpi.
package demo

import (
	_ "embed" // for the program
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
)

//go:embed program/demo.c
var source []byte

// ErrNoMPI says that there is nothing to build the program with.
var ErrNoMPI = errors.New("there is no mpicc on PATH; install an MPI " +
	"(apt install openmpi-bin libopenmpi-dev) or load its module")

// Build compiles the program in dir and returns its path. If mpicc is empty it uses the default one.
func Build(mpicc, dir string) (string, error) {
	if mpicc == "" {
		found := mpilib.Compilers()
		if len(found) == 0 {
			return "", ErrNoMPI
		}
		mpicc = found[0]
	}
	if err := os.WriteFile(filepath.Join(dir, "demo.c"), source, 0o644); err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	cmd := exec.Command(mpicc, "-std=c99", "-O2", "-g", "-o", "demo", "demo.c")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s cannot build an MPI program; install its headers and its C compiler: %w\n%s", mpicc, err, out)
	}
	return filepath.Join(dir, "demo"), nil
}
