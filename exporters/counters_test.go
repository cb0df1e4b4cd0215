package exporters

import (
	"math"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
)

func TestCountersFitThePage(t *testing.T) {
	counts := map[string]uint64{"FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE": 1_234_000_000, hostile + strings.Repeat("x", 99): math.MaxUint64, "few": 999_999}
	m := &report.Metrics{IPC: new(1.5), GFlops: new(1e9), VectorShare: new(0.75), BytesPerSecond: new(12.5e9), ArithmeticIntensity: new(1e9)}
	h := report.Hotspot{Function: hostile + strings.Repeat("x", 99), Samples: 1, Counters: counts, Metrics: m}
	p := &page{view: fullReport}
	p.counters(&report.Report{
		Hotspots: []report.Hotspot{h, h, h}, Ranks: []report.Rank{{Counters: counts, Metrics: m}, {Rank: 1}},
		Counting: &report.Counting{Sets: []report.EventSet{
			{Name: new("Intel Skylake"), Ranks: []int{0}, Events: []report.CountedEvent{{RunningShare: new(0.33)}, {Name: "STALLS", Unavailable: "refused"}}},
			{Unavailable: "no PMU", Ranks: []int{1}},
		}},
	})
	wantFit(t, p.String(), 24)
	wantMatches(t, strings.Join(strings.Fields(p.String()), " "),
		`1\.50 >99999 75% n/a 12\.5`, `256B_PACKED_DOUBLE 1\.23 G`, `18\.4 E`, `as 33% of`, `No STALLS: refused\.`, `on rank 1: no PMU\.`)
}
