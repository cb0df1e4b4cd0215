package calls

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// sentBy lists what a rank sent to each peer that it keeps. A result from before peers were folded has more.
func sentBy(p *profile.Process, rows profile.Calls, list []report.Traffic) []report.Traffic {
	if p.Digest().FoldedPeers {
		rows = rows.Folded(p.Rank, p.Size)
	}
	first := len(list)
	for i := range rows {
		if c := &rows[i]; c.MessagesSent > 0 && c.Peer >= 0 {
			list = append(list, report.Traffic{From: int(p.Rank), To: int(c.Peer), Messages: c.MessagesSent, Bytes: c.BytesSent})
		}
	}
	own := list[first:]
	slices.SortFunc(own, func(a, b report.Traffic) int { return cmp.Compare(a.To, b.To) })
	list = list[:first]
	for _, t := range own {
		if last := len(list) - 1; last >= first && list[last].To == t.To {
			list[last].Messages, list[last].Bytes = list[last].Messages+t.Messages, list[last].Bytes+t.Bytes
		} else {
			list = append(list, t)
		}
	}
	return list
}

// joinTraffic puts the batches' lists in the order of the senders.
func joinTraffic(lists [][]report.Traffic) []report.Traffic {
	list := slices.Concat(lists...)
	bySender := func(a, b report.Traffic) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	slices.SortFunc(list, bySender)
	if list == nil {
		return []report.Traffic{}
	}
	return list
}

// TrafficOf picks from a whole job's traffic what some ranks sent or were sent.
func TrafficOf(all []report.Traffic, ranks []int) []report.Traffic {
	list := []report.Traffic{}
	for _, t := range all {
		_, from := slices.BinarySearch(ranks, t.From)
		if _, to := slices.BinarySearch(ranks, t.To); from || to {
			list = append(list, t)
		}
	}
	return list
}
