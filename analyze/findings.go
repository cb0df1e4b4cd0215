package analyze

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// finders each look for one kind of finding in the report of a whole job that is long enough to judge.
var finders = []func(*Report) []Finding{
	findLateRanks, findSerialRoot, findSlowHosts, findOversubscription, findPinnedThreads, findHeavyPolling, findTinyMessages,
	findSlowKernels, findSharedGPUs, findIdleGPUs, findHeavyCopies, findPageableCopies,
}

// findingsOf returns the findings, the one that could save most first.
func findingsOf(r *Report) []Finding {
	list := []Finding{}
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
	slices.SortStableFunc(list, func(a, b Finding) int {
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
func rankIn(r *Report, rank int) *Rank {
	i, _ := slices.BinarySearchFunc(r.Ranks, rank, func(r Rank, rank int) int { return r.Rank - rank })
	return &r.Ranks[i]
}

// where writes "MPI_Barrier at main.c:41", or as much of that as is known.
func where(name string, caller, file *string, line *int) string {
	switch {
	case line != nil:
		return fmt.Sprintf("%s at %s:%d", name, human.Shorten(path.Base(*file), 32), *line)
	case caller != nil && !strings.Contains(*caller, "+0x"):
		return fmt.Sprintf("%s in %s", name, human.Shorten(*caller, 32))
	}
	return name
}

// String writes the site as "MPI_Barrier at main.c:41", or as much of that as is known.
func (s SiteShare) String() string { return where(s.Name, s.Caller, s.File, s.Line) }

// about writes seconds, and marks an estimate.
func about(seconds float64, estimated bool) string {
	if estimated {
		return "about " + human.Seconds(seconds)
	}
	return human.Seconds(seconds)
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
