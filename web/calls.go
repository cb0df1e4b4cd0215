package web

import (
	"strconv"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
)

// communicator has its groups as runs: first world rank, step and count. The first is -1 for ranks that were not recorded.
type communicator struct {
	Name   string   `json:"name"`
	Origin string   `json:"origin"`
	Local  [][3]int `json:"local"`
	Remote [][3]int `json:"remote"`
}

func runsOf(members []*int) [][3]int {
	runs := [][3]int{}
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

// addCommunicators keeps those with most time, and returns their places by ID. Without any, the list is null.
func (g *gatherer) addCommunicators() map[uint64]int32 {
	places, room := map[uint64]int32{}, g.memberRuns
	for _, c := range g.report.MPI.Communicators {
		kept := communicator{c.Name, c.Origin, runsOf(c.Members), runsOf(c.RemoteMembers)}
		id, err := strconv.ParseUint(c.ID, 16, 64)
		if runs := len(kept.Local) + len(kept.Remote); err == nil && runs <= room && len(places) < g.communicators {
			room -= runs
			places[id], g.Communicators = int32(len(places)), append(g.Communicators, kept)
		} else {
			g.LeftOut["communicators"]++
		}
	}
	return places
}

func (g *gatherer) addCalls(communicators map[uint64]int32) {
	g.Calls = g.newTable(g.calls, 1, []string{"bin", "thread", "scope", "site", "size"},
		"calls", "seconds", "waiting", "sent", "received", "moved", "arrivals", "shortest", "longest", "unknown")
	g.CommCalls = g.newTable(g.commCalls, 1, []string{"bin", "thread", "scope", "site", "comm"}, "calls", "seconds", "waiting")
	g.Traffic = g.newTable(g.traffic, 2, []string{"bin", "peer", "thread", "scope", "site"}, "messages", "bytes")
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
	g.Sites = append([]breakdown.Site{}, g.rows.Sites...)
	g.Untimed = append([]string{}, g.report.MPI.Estimated()...)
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
