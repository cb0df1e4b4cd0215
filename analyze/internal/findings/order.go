package findings

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// Kinds of finding that come before others whatever they could save.
const (
	Starved        = "starved"
	SlowIO         = "slow-io"
	SmallIO        = "small-io"
	LockContention = "lock-contention"
)

// causeOfKind holds the cause of the culprits that a kind of finding explains.
var causeOfKind = map[string]report.Cause{SlowIO: report.InIO, SmallIO: report.InIO, LockContention: report.InLock}

// sortFindings puts the one that could save most first. One that says why a rank is late comes before those that say that it is.
// Starvation comes before all, since it makes every other figure doubtful.
func sortFindings(list []report.Finding, culprits []report.Culprit) {
	slices.SortStableFunc(list, func(a, b report.Finding) int {
		return cmp.Compare(*cmp.Or(b.SavingSeconds, new(0.0)), *cmp.Or(a.SavingSeconds, new(0.0)))
	})
	for i, f := range slices.Clone(list) {
		explains := func(other report.Finding) bool {
			return f.Kind == Starved || causeOfKind[f.Kind] != "" && (other.Kind == LateRank || other.Kind == serialRoot) &&
				slices.ContainsFunc(culprits, func(c report.Culprit) bool {
					return c.Cause == causeOfKind[f.Kind] && slices.Contains(other.Ranks, c.Rank) && slices.Contains(f.Ranks, c.Rank)
				})
		}
		if to := slices.IndexFunc(list[:i], explains); to >= 0 {
			copy(list[to+1:], list[to:i])
			list[to] = f
		}
	}
}
