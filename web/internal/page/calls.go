package page

import (
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
)

const (
	maxCallRows, maxCommCallRows, maxTrafficRows = 60_000, 40_000, 70_000
	maxCommunicators, maxMemberRuns              = 2000, 100_000
)

type callRow struct {
	Bin                                                      rankBin
	Thread, Scope, Site, Size                                id
	Calls, Seconds, Waiting, Sent, Received, Moved, Arrivals sum
	Shortest                                                 minimum
	Longest                                                  maximum
	Unknown                                                  sum // above 0 if some bytes are not counted
}

type commCallRow struct {
	Bin                       rankBin
	Thread, Scope, Site, Comm id
	Calls, Seconds, Waiting   sum
}

type trafficRow struct {
	Bin, Peer           rankBin
	Thread, Scope, Site id
	Messages, Bytes     sum
}

// Communicator has its groups as runs: first world rank, step and count. The first is -1 for ranks that were not recorded.
type Communicator struct {
	Name   string   `json:"name"`
	Origin string   `json:"origin"`
	Local  [][3]int `json:"local"`
	Remote [][3]int `json:"remote"`
}

func runsOf(members []*int) (runs [][3]int) {
	for _, member := range members {
		rank := -1
		if member != nil {
			rank = *member
		}
		if n := len(runs); n > 0 && (rank < 0) == (runs[n-1][0] < 0) {
			run := &runs[n-1]
			if run[2] == 1 {
				run[1] = rank - run[0]
			}
			if rank == run[0]+run[1]*run[2] {
				run[2]++
				continue
			}
		}
		runs = append(runs, [3]int{rank, 0, 1})
	}
	return runs
}

// addCommunicators keeps those with most time, and returns their indexes by ID.
func (g *gatherer) addCommunicators() map[uint64]int32 {
	indexes, runsLeft := map[uint64]int32{}, maxMemberRuns
	for _, c := range g.report.MPI.Communicators {
		kept := Communicator{c.Name, c.Origin, runsOf(c.Members), runsOf(c.RemoteMembers)}
		commID, err := strconv.ParseUint(c.ID, 16, 64)
		if runs := len(kept.Local) + len(kept.Remote); err == nil && runs <= runsLeft && len(indexes) < maxCommunicators {
			runsLeft -= runs
			indexes[commID] = int32(len(indexes))
			g.Communicators = append(g.Communicators, kept)
		} else {
			g.LeftOut["communicators"]++
		}
	}
	return indexes
}

func (g *gatherer) addCalls(communicators map[uint64]int32) {
	g.Calls = newPooled[callRow](g.pooling, maxCallRows)
	g.CommCalls = newPooled[commCallRow](g.pooling, maxCommCallRows)
	g.Traffic = newPooled[trafficRow](g.pooling, maxTrafficRows)
	for i := range g.report.Ranks {
		rank, threadOf := int32(g.report.Ranks[i].Rank), threadNumbers(&g.report.Ranks[i])
		for c := range g.rows.Calls(i) {
			thread, scope, site := threadOf(c.Thread), g.scope(c.Scope), int32(c.Site)
			v := valuesOf(c)
			g.Calls.add(key{rank, thread, scope, site, int32(max(c.SizeClass, -1))}, v)
			if comm, kept := communicators[c.Communicator]; kept {
				g.CommCalls.add(key{rank, thread, scope, site, comm}, v)
			}
			if c.MessagesSent > 0 && c.Peer >= 0 {
				g.Traffic.add(key{rank, int32(c.Peer), thread, scope, site}, values{float64(c.MessagesSent), float64(c.BytesSent)})
			}
		}
	}
	g.Sites = g.rows.Sites
	g.Untimed = g.report.MPI.Estimated()
}

func valuesOf(c *breakdown.Call) values {
	var shortest, unknown float64
	if c.Timed > 0 {
		shortest = max(c.Min, 1).Seconds()
	}
	if c.Blind || c.Unsized {
		unknown = 1
	}
	return values{
		float64(c.Calls), c.Time.Seconds(), c.WaitingSeconds, float64(c.BytesSent), float64(c.BytesReceived),
		float64(c.Moved), float64(c.MessagesReceived), shortest, c.Max.Seconds(), unknown,
	}
}
