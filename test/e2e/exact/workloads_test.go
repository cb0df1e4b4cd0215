package exact

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestLAMMPS(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.Write("in.melt", s.Read(mpitest.MeltInput))
	s.Must("gprof-mpi", "run", "--check", "-n", "2", "--", "lmp", "-in", "in.melt", "-log", "none")
	r := s.Report()
	if len(r.Mistakes()) > 0 || *r.Check.Share != 1 {
		t.Errorf("%+v, %+v", r.Check, r.Mistakes())
	}
	// IPM, mpiP, Caliper and EZTrace agree on these, for Debian 12's LAMMPS.
	for name, want := range map[string]uint64{
		"Send": 2034, "Irecv": 2034, "Wait": 2034, "Allreduce": 180, "Bcast": 128,
		"Sendrecv": 78, "Barrier": 10, "Reduce": 6, "Scan": 2, "Comm_free": 2,
	} {
		if got := s.Function(r.MPI.Functions, "MPI_"+name).Calls; got != want {
			t.Errorf("%d calls of MPI_%s, want %d", got, name, want)
		}
	}
	if sent, received := s.Function(r.MPI.Functions, "MPI_Send").BytesSent,
		s.Function(r.MPI.Functions, "MPI_Irecv").BytesReceived; *sent != *received {
		t.Errorf("%d bytes were sent and %d received", *sent, *received)
	}
}

// wantNoNoteBut requires that there is no note of another kind.
func wantNoNoteBut(s *mpitest.Sandbox, r *report.Report, kind string) {
	s.Helper()
	s.WantNotes(&report.Report{Notes: slices.DeleteFunc(slices.Clone(r.Notes), func(n report.Note) bool { return n.Kind == kind })})
}

func TestHPCC(t *testing.T) {
	s := mpitest.Alone(t, mpitest.OpenMPI())
	s.PrepareHPCC()
	wantNoNoteBut(s, profileChecked(s, 2, "hpcc"), "check-stopped")
	out := s.Read("hpccoutf.txt")
	s.WantText(out, "Success=1", "PASSED", "MPIRandomAccess_Errors=0")
	if strings.Contains(out, "FAILED") {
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
				s := mpitest.Alone(t, m)
				program := filepath.Join(filepath.Dir(m.Launcher[0]), benchmark)
				s.Env = append(s.Env, "GPROF_MPI_CHECK=on")
				job := s.Must(s.Profiling(2, program, "-msglog", "2:10", "-iter", "20")...)
				s.WantText(job.Out.String(), "All processes entering MPI_Finalize")
				r := s.Report("result")
				wantNoNoteBut(s, r, "check-stopped")
				if *s.Function(r.MPI.Functions, function).BytesSent == 0 || len(r.Mistakes()) > 0 {
					t.Errorf("%s moved nothing, or %+v", function, r.Mistakes())
				}
			})
		}
	}
}
