package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

const meltInput = "/usr/share/lammps/examples/melt/in.melt"

func TestLAMMPS(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Write("in.melt", s.Read(meltInput))
	s.Must("gprof-mpi", "run", "--check", "-n", "2", "--", "lmp", "-in", "in.melt", "-log", "none")
	r := s.report()
	if len(r.Mistakes()) > 0 || *r.Check.Share != 1 {
		t.Errorf("%+v, %+v", r.Check, r.Mistakes())
	}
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

// wantNoNoteBut requires that there is no note of another kind.
func (s sandbox) wantNoNoteBut(r *analyze.Report, kind string) {
	s.Helper()
	s.wantNotes(&analyze.Report{Report: report.Report{Notes: slices.DeleteFunc(slices.Clone(r.Notes), func(n report.Note) bool { return n.Kind == kind })}})
}

func TestHPCC(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.prepareHPCC()
	s.wantNoNoteBut(s.checked(2, "hpcc"), "check-stopped")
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
				s.Env = append(s.Env, "GPROF_MPI_CHECK=on")
				job := s.Must(s.run(2, program, "-msglog", "2:10", "-iter", "20")...)
				s.wantText(job.Out.String(), "All processes entering MPI_Finalize")
				r := s.report("result")
				if s.wantNoNoteBut(r, "check-stopped"); *s.function(r.MPI.Functions, function).BytesSent == 0 || len(r.Mistakes()) > 0 {
					t.Errorf("%s moved nothing, or %+v", function, r.Mistakes())
				}
			})
		}
	}
}

// TestHotspotsAgreeWithPerf samples one run with both tools.
func TestHotspotsAgreeWithPerf(t *testing.T) {
	for _, program := range []string{"lmp -in in.melt -log none -screen none", "hpcc"} {
		t.Run(strings.Fields(program)[0], func(t *testing.T) {
			s := newSandbox(t, mpitest.OpenMPI())
			s.prepareHPCC()
			s.Write("in.melt", regexp.MustCompile(`(?m)^run.*`).ReplaceAllString(s.Read(meltInput), "run 1500"))
			const record = "perf record -q -N -e cpu-clock:u -F 997 "
			withPerf := s.Try("sh", "-c", record+"-o probe true").Code() == 0
			if withPerf {
				program = record + "-o perf.$OMPI_COMM_WORLD_RANK " + program
			}
			r := s.profile(2, "sh", "-c", "exec "+program)
			if whole := 1 - float64(r.Sampling.TruncatedSamples)/float64(r.Sampling.Samples); whole < 0.99 {
				t.Errorf("%.1f%% of the stacks reach their thread's entry", 100*whole)
			}
			t.Logf("%d of %d stacks are truncated", r.Sampling.TruncatedSamples, r.Sampling.Samples)
			if !withPerf {
				t.Skip("the stacks are whole, but perf is missing or forbidden here")
			}
			for _, h := range r.Hotspots[:3] {
				theirs := s.perfSeconds(h)
				t.Logf("%s: %.3f s, and by perf %.3f s", h.Function, h.SelfSeconds, theirs)
				// Four standard errors of a count.
				s.wantNear(h.Function, h.SelfSeconds, theirs, 4*h.SelfSeconds/math.Sqrt(float64(h.Samples)))
			}
		})
	}
}

// perfSeconds adds up perf's samples in a function. Where that has no name,
// binutils tells its extent.
func (s sandbox) perfSeconds(h report.Hotspot) (seconds float64) {
	var start, end uint64
	if _, offset, nameless := strings.Cut(h.Function, "+0x"); nameless {
		frames := s.Must("readelf", "--debug-dump=frames", "--debug-dump=no-follow-links", h.Module).Out.String()
		_, extent, _ := strings.Cut(frames, fmt.Sprintf("pc=%016s..", offset))
		if _, err := fmt.Sscanf(offset+" "+extent, "%x %x", &start, &end); err != nil {
			s.Fatalf("readelf knows no function at %s: %v", h.Function, err)
		}
	}
	for _, file := range []string{"perf.0", "perf.1"} {
		report := s.Must("perf", "report", "-i", file, "--stdio", "--dsos", filepath.Base(h.Module), "-F", "period,sym")
		for line := range strings.Lines(report.Out.String()) {
			var nanos float64
			var name string
			if _, err := fmt.Sscanf(strings.TrimSpace(line), "%f [.] %s", &nanos, &name); err != nil {
				continue
			}
			if address, _ := strconv.ParseUint(name, 0, 64); name == h.Function || address >= start && address < end {
				seconds += nanos / 1e9
			}
		}
	}
	return seconds
}
