//go:build race

package mpitest

// Race says that gprof-mpi is built with the race detector, and is many times slower.
const Race = true
