package timing

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// TestHotspotsAgreeWithPerf samples one run with both tools.
func TestHotspotsAgreeWithPerf(t *testing.T) {
	for _, program := range []string{"lmp -in in.melt -log none -screen none", "hpcc"} {
		t.Run(strings.Fields(program)[0], func(t *testing.T) {
			s := mpitest.Alone(t, mpitest.OpenMPI())
			s.PrepareHPCC()
			s.Write("in.melt", regexp.MustCompile(`(?m)^run.*`).ReplaceAllString(s.Read(mpitest.MeltInput), "run 1500"))
			const record = "perf record -q -N -e cpu-clock:u -F 997 "
			withPerf := s.Try("sh", "-c", record+"-o probe true").Code() == 0
			if withPerf {
				program = record + "-o perf.$OMPI_COMM_WORLD_RANK " + program
			}
			r := s.Profile(2, "sh", "-c", "exec "+program)
			if whole := 1 - float64(r.Sampling.TruncatedSamples)/float64(r.Sampling.Samples); whole < 0.99 {
				t.Errorf("%.1f%% of the stacks reach their thread's entry", 100*whole)
			}
			t.Logf("%d of %d stacks are truncated", r.Sampling.TruncatedSamples, r.Sampling.Samples)
			if !withPerf {
				t.Skip("the stacks are whole, but perf is missing or forbidden here")
			}
			for _, h := range r.Hotspots[:3] {
				theirs := perfSeconds(s, h)
				t.Logf("%s: %.3f s, and by perf %.3f s", h.Function, h.SelfSeconds, theirs)
				// Four standard errors of the larger count.
				period := h.SelfSeconds / float64(h.Samples)
				s.WantNear(h.Function, h.SelfSeconds, theirs, 4*math.Sqrt(max(h.SelfSeconds, theirs)*period))
			}
		})
	}
}

// perfSeconds adds up perf's samples in a function. Where that has no name,
// binutils tells its extent.
func perfSeconds(s *mpitest.Sandbox, h report.Hotspot) (seconds float64) {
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
