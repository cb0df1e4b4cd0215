package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/mpitest"
)

func TestLAMMPS(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Write("in.melt", s.Read("/usr/share/lammps/examples/melt/in.melt"))
	s.Must("gprof-mpi", "run", "-n", "2", "--", "lmp", "-in", "in.melt", "-log", "none")
	r := s.report()
	// IPM, mpiP, Caliper and EZTrace agree on these, for Debian 12's LAMMPS.
	for name, want := range map[string]uint64{
		"Send": 2034, "Irecv": 2034, "Wait": 2034, "Allreduce": 180, "Bcast": 128,
		"Sendrecv": 78, "Barrier": 10, "Reduce": 6, "Scan": 2, "Comm_free": 2,
	} {
		if got := s.function(r.MPI.Functions, "MPI_"+name).Calls; got != want {
			t.Errorf("%d calls of MPI_%s, want %d", got, name, want)
		}
	}
	if sent, received := s.function(r.MPI.Functions, "MPI_Send").BytesSent,
		s.function(r.MPI.Functions, "MPI_Irecv").BytesReceived; *sent != *received {
		t.Errorf("%d bytes were sent and %d received", *sent, *received)
	}
}

// prepareHPCC makes Debian's example input fit two ranks.
func (s sandbox) prepareHPCC() {
	input := s.Read("/usr/share/doc/hpcc/examples/_hpccinf.txt")
	s.Write("hpccinf.txt", strings.Replace(input, "2            Ps", "1            Ps", 1))
}

func TestHPCC(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.prepareHPCC()
	s.wantNotes(s.profile(2, "hpcc"))
	out := s.Read("hpccoutf.txt")
	if s.wantText(out, "Success=1", "PASSED", "MPIRandomAccess_Errors=0"); strings.Contains(out, "FAILED") {
		t.Error(out)
	}
}

func TestIntelBenchmarks(t *testing.T) {
	if os.Getenv("GPROF_MPI_TEST_MPIS") == "" {
		t.Skip("Intel MPI and its benchmarks come with `make test-all`")
	}
	for _, m := range mpitest.All() {
		if m.Name != "intel" {
			continue
		}
		for benchmark, function := range map[string]string{"IMB-MPI1": "MPI_Alltoallv", "IMB-NBC": "MPI_Iallreduce", "IMB-RMA": "MPI_Put"} {
			t.Run(benchmark, func(t *testing.T) {
				s := newSandbox(t, m)
				program := filepath.Join(filepath.Dir(m.Launcher[0]), benchmark)
				job := s.Must(s.run(2, program, "-msglog", "2:10", "-iter", "20")...)
				s.wantText(job.Out.String(), "All processes entering MPI_Finalize")
				r := s.report("result")
				if s.wantNotes(r); *s.function(r.MPI.Functions, function).BytesSent == 0 {
					t.Errorf("%s moved nothing", function)
				}
			})
		}
	}
}
