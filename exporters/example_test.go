package exporters_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// This writes a stored result as CSV, and prints how often each rank called MPI_Allreduce and how many bytes it sent.
func ExampleLookup() {
	p, err := profile.Load("../testdata/released/1")
	if err != nil {
		log.Fatal(err)
	}
	r, err := analyze.Analyze(p, analyze.Options{})
	if err != nil {
		log.Fatal(err)
	}
	format, err := exporters.Lookup("csv")
	if err != nil {
		log.Fatal(err)
	}
	var out strings.Builder
	if err := format.Write(&out, r, exporters.Options{}); err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if cells := strings.Split(line, ","); cells[2] == "MPI_Allreduce" {
			fmt.Println("rank", cells[0], "calls", cells[3], "bytes", cells[7])
		}
	}
	// Output:
	// rank 0 calls 10 bytes 1280
	// rank 1 calls 10 bytes 1280
	// rank 2 calls 10 bytes 1280
	// rank 3 calls 10 bytes 1280
}
