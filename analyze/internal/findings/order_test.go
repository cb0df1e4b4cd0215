package findings

import (
	"slices"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
)

func TestOrderOfFindings(t *testing.T) {
	saving := func(kind string, seconds float64, rank int) report.Finding {
		return report.Finding{Kind: kind, SavingSeconds: &seconds, Ranks: []int{rank}}
	}
	r := &report.Report{Job: report.Job{WallSeconds: new(100.0)}, Culprits: []report.Culprit{{Rank: 1, Cause: report.InIO}}}
	for name, want := range map[string][]report.Finding{
		"by saving":                      {saving(LateRank, 30, 1), saving(LockContention, 20, 1), saving("serial-section", 10, 0)},
		"starvation first":               {saving(Starved, 1, 0), saving(LateRank, 30, 1)},
		"the cause before the lateness":  {saving(SlowIO, 20, 1), saving(LateRank, 30, 1)},
		"another rank's files after it":  {saving(LateRank, 30, 1), saving(SlowIO, 20, 0)},
		"a measured loss before a guess": {saving("page-faults", 10, 0), saving(MemoryBound, 30, 0)},
		"unless it is under a twentieth": {saving(MemoryBound, 30, 0), saving("page-faults", 4, 0)},
	} {
		got := slices.Clone(want)
		slices.Reverse(got)
		sortFindings(got, r)
		if !slices.EqualFunc(got, want, func(a, b report.Finding) bool { return a.Kind == b.Kind }) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
