package analyze

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// stalledJob has ranks that have each stood in one call for 5 s. A rank without a need is outside MPI.
func stalledJob(size int, needOf func(rank int) *profile.Need) *profile.Job {
	node := &profile.Node{Locations: []profile.Location{{Module: profile.None}}, Functions: []profile.Function{{Name: "MPI_Recv"}, {Name: "MPI_Barrier"}, {Name: "MPI_Waitall"}}}
	job := &profile.Job{Size: size}
	for rank := range size {
		p := &profile.Process{
			Node: node, Rank: profile.Rank(rank), Size: size, Phase: profile.Running, Wall: time.Minute,
			Comms: []profile.Comm{{ID: 1, LocalRank: rank, Size: size}}, Threads: make([]profile.Thread, 1),
		}
		if n := needOf(rank); n != nil {
			p.Stall, p.Threads[0].Open = new(profile.Stall), &profile.OpenCall{Function: n.Function, Elapsed: 5 * time.Second, Needs: []profile.Need{*n}}
		}
		job.Ranks = append(job.Ranks, p)
	}
	return job
}

func receiveFrom(rank int) *profile.Need {
	return &profile.Need{Kind: profile.Receive, Peer: profile.Rank(rank)}
}

func TestDeadlocksOfManyRanks(t *testing.T) {
	const size = 20_000
	barrier := &profile.Need{Kind: profile.All, Function: 1, Peer: profile.PeerNone}
	for name, c := range map[string]struct {
		needOf func(rank int) *profile.Need
		stuck  int
		says   string
	}{
		"a ring": {func(rank int) *profile.Need { return receiveFrom((rank + 1) % size) }, size, "for rank 3, and so on round 20000 ranks."},
		"a chain to a rank that computes": {func(rank int) *profile.Need {
			if rank == 0 {
				return nil
			}
			return receiveFrom(rank - 1)
		}, 0, "No deadlock shows"},
		"half in a barrier": {func(rank int) *profile.Need {
			return []*profile.Need{barrier, receiveFrom(int(profile.PeerAny))}[rank%2]
		}, size, "Deadlock: rank 0 waits in MPI_Barrier for rank 1, which waits in MPI_Recv for any rank, such as rank 0."},
		"each its own root": {func(rank int) *profile.Need {
			return &profile.Need{Kind: profile.ToRoot, Function: 1, Peer: profile.Rank(rank)}
		}, 64, "Deadlock"},
		"all in a barrier": {func(int) *profile.Need { return barrier }, 0, "still running"},
	} {
		r, stuck := analyzed(t, Options{}, stalledJob(size, c.needOf)), 0
		for _, f := range r.Mistakes() {
			stuck += len(f.Ranks)
		}
		if stuck != c.stuck || !strings.Contains(r.Conclusion, c.says) {
			t.Errorf("%s: %d ranks are stuck: %s", name, stuck, r.Conclusion)
		}
	}
}

func TestWhatSpeaksAgainstADeadlock(t *testing.T) {
	for name, change := range map[string]func(*profile.Process){
		"nothing": func(*profile.Process) {},
		"a message on its way": func(p *profile.Process) {
			p.Stall.Lanes = []profile.Lane{{Kind: profile.Send, Counts: []uint32{0: 1, 12: 0}}}
		},
		"a call that has just begun": func(p *profile.Process) { p.Threads[0].Open.Elapsed = time.Second },
		"counts that are not sure":   func(p *profile.Process) { p.Stall.Incomplete = true },
		"another thread":             func(p *profile.Process) { p.Stall.FreeThreads = 1 },
		"an old record":              func(p *profile.Process) { p.Observed = p.Observed.Add(-time.Hour) },
	} {
		job, now := stalledJob(2, func(rank int) *profile.Need { return receiveFrom(1 - rank) }), time.Unix(1e9, 0)
		job.Ranks[0].Observed, job.Ranks[1].Observed = now, now
		change(job.Ranks[1])
		if r := analyzed(t, Options{Now: now}, job); (len(r.Mistakes()) > 0) != (name == "nothing") {
			t.Errorf("%s: %s", name, r.Conclusion)
		}
	}
}

func checkAnyHang(t *rapid.T) {
	const size = 3
	number := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "") }
	need := func() profile.Need {
		n := profile.Need{
			Kind: profile.EventKind(number(1, 6)), Function: number(0, 2), Peer: profile.Rank(number(-5, size-1)), Tag: number(-1, 3),
			Sequence: uint32(number(0, 1)), Buffered: number(0, 1) == 1,
		}
		if n.Kind >= profile.All {
			n.Tag = profile.NonBlocking * number(0, 1)
		} else if n.Kind == profile.Send {
			n.Tag++
		}
		return n
	}
	job := stalledJob(size, func(int) *profile.Need {
		if number(0, 5) == 0 {
			return nil
		}
		return new(need())
	})
	for _, p := range job.Ranks {
		p.Phase, p.Finalize, p.Ended = profile.Phase(number(2, 4)), time.Minute, number(0, 1) == 1
		p.Comms[0].RemoteSize, p.Comms[0].Side = number(0, 3)/3, number(0, 3)/3
		p.Check = &profile.Check{Types: []profile.Datatype{{Name: "MPI_INT", Size: 4, Elements: uint64(number(0, 1))}, {Name: "MPI_2X", Size: 4, Elements: 1}, {Elements: 1}}}
		for range number(0, 4) {
			data := profile.Data{Count: int64(number(-1, 2)), Type: number(-1, 2)}
			p.Check.Arguments = append(p.Check.Arguments, profile.Argument{
				Part: profile.Part(number(0, 5)), Function: number(0, 1), Peer: profile.Rank(number(-2, size-1)), Tag: number(-1, 1),
				Op: number(0, 13), Data: [2]profile.Data{data, data}, Repeat: uint64(number(0, 2)), Loose: number(0, 3) == 3, Last: number(0, 3) == 3,
			})
			if open := p.Threads[0].Open; open != nil {
				open.Needs = append(open.Needs, need())
				open.Any = number(0, 1) == 1
				p.Stall.Requests = append(p.Stall.Requests, need())
			}
		}
		if p.CheckValid() != nil {
			t.Skip("it cannot be loaded")
		}
	}
	for _, f := range analyzed(t, Options{}, job).Mistakes() {
		if len(f.Ranks) == 0 || !strings.HasSuffix(f.Message, ".") || strings.Contains(f.Message, "%!") {
			t.Fatalf("%+v", f)
		}
	}
}

func TestAnyHangGivesAReport(t *testing.T) { rapid.Check(t, checkAnyHang) }

func FuzzAnyHang(f *testing.F) { f.Fuzz(rapid.MakeFuzz(checkAnyHang)) }
