// Package demo builds the example program that is embedded in gprof-mpi.
package demo

import (
	_ "embed" // for the program
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed program/demo.c
var source []byte

// ErrNoMPI says that there is nothing to build the program with.
var ErrNoMPI = errors.New("there is no mpicc on PATH; install an MPI " +
	"(apt install openmpi-bin libopenmpi-dev) or load its module")

// ErrCannotBuild says that mpicc has failed.
var ErrCannotBuild = errors.New("cannot build an MPI program")

// WithProgram compiles the program in a temporary folder, and calls use with its path.
func WithProgram(mpicc string, use func(path string) error) error {
	dir, err := os.MkdirTemp("", "gprof-mpi-demo-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.WriteFile(filepath.Join(dir, "demo.c"), source, 0o644)
	}
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	cmd := exec.Command(mpicc, "-std=c99", "-O2", "-g", "-o", "demo", "demo.c")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %w; install its headers and its C compiler: %w\n%s", mpicc, ErrCannotBuild, err, out)
	}
	return use(filepath.Join(dir, "demo"))
}
