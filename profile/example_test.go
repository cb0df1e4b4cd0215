package profile_test

import (
	"fmt"
	"log"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// In each of ten steps of this job, rank r sends 400 × (r + 1) bytes to the next.
const result = "../testdata/released/1"

func ExampleLoad() {
	p, err := profile.Load(result)
	if err != nil {
		log.Fatal(err)
	}
	job := p.Jobs[0]
	rank := job.Ranks[1]
	fmt.Println(job.Size, "ranks")
	for _, row := range rank.Calls {
		if row.MessagesSent > 0 {
			fmt.Println(rank.Node.Functions[row.Function].Name, "sent", row.BytesSent, "bytes to rank", row.Peer)
		}
	}
	// Output:
	// 4 ranks
	// MPI_Sendrecv sent 8000 bytes to rank 2
}

func ExampleOpen() {
	p, err := profile.Open(result, nil)
	if err != nil {
		log.Fatal(err)
	}
	var tables profile.Reader // holds one rank's rows at a time
	for _, rank := range p.Jobs[0].Ranks {
		for _, row := range tables.Calls(rank) {
			if row.MessagesSent > 0 {
				fmt.Println("rank", rank.Rank, "sent", row.MessagesSent, "messages of", row.BytesSent/row.MessagesSent, "bytes")
			}
		}
	}
	// Output:
	// rank 0 sent 10 messages of 400 bytes
	// rank 1 sent 10 messages of 800 bytes
	// rank 2 sent 10 messages of 1200 bytes
	// rank 3 sent 10 messages of 1600 bytes
}
