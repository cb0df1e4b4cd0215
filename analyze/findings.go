package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// finders each look for one kind of finding in the report of a whole job that is long enough to judge.
var finders = []func(*Report) []report.Finding{
	findLateRanks, findSerialRoot, findSlowHosts, findOversubscription, findPinnedThreads, findHeavyPolling, findTinyMessages,
	findSlowKernels, findSharedGPUs, findIdleGPUs, findHeavyCopies, findPageableCopies,
}

// findingsOf returns the findings, the one that could save most first.
func findingsOf(r *Report) []report.Finding {
	list := []report.Finding{}
	if r.Unseen != nil && r.Job.WallSeconds != nil { // all other findings rest on the time in MPI
		return append(list, findSlowKernels(r)...)
	}
	if r.Spread == nil {
		return list
	}
	if short := findShortRun(r); short != nil {
		return short
	}
	for _, find := range finders {
		list = append(list, find(r)...)
	}
	slices.SortStableFunc(list, func(a, b report.Finding) int {
		return cmp.Compare(*cmp.Or(b.SavingSeconds, new(0.0)), *cmp.Or(a.SavingSeconds, new(0.0)))
	})
	return list
}

// allTime returns the wall time, summed over the ranks.
func allTime(r *Report) (seconds float64) {
	for _, rank := range r.Ranks {
		seconds += *cmp.Or(rank.WallSeconds, new(0.0))
	}
	return seconds
}

// saving turns time that was lost over all ranks into wall time.
func saving(r *Report, lost float64) *float64 {
	return new(min(lost/float64(len(r.Ranks)), *r.Job.WallSeconds))
}

// rankIn returns the description of a rank that the report has.
func rankIn(r *Report, rank int) *report.Rank {
	i, _ := slices.BinarySearchFunc(r.Ranks, rank, func(r report.Rank, rank int) int { return r.Rank - rank })
	return &r.Ranks[i]
}

// about writes seconds, and marks an estimate.
func about(seconds float64, estimated bool) string {
	if estimated {
		return "about " + human.Seconds(seconds)
	}
	return human.Seconds(seconds)
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
