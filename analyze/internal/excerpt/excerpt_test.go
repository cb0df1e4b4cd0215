package excerpt

import (
	"slices"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/work"
	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/test/random"
)

const ms = time.Millisecond

// plantedReader has steps of 30 ms, in which rank 0 works for 10 ms and then waits for a message from rank 1.
func plantedReader(t *testing.T, steps int, o graph.Options) *Reader {
	run, err := random.Simulate(random.SPMD(2, steps, func(rank int) []random.Op {
		if rank == 0 {
			return []random.Op{{Kind: random.Work, Function: "quick", Time: 10 * ms}, {Kind: random.Recv, Peer: 1}}
		}
		return []random.Op{{Kind: random.Work, Function: "slow", Time: 30 * ms}, {Kind: random.Send, Peer: 0, Bytes: 8}}
	}), random.Workstation.Ideal())
	if err != nil {
		t.Fatal(err)
	}
	job := run.Profile(random.Whole).Jobs[0]
	g := graph.Build(job, o)
	return NewReader(&source.Scope{Ranks: job.Ranks, Graph: g, Work: work.Of(g)})
}

func TestAPieceHasItsCallsWithTheirGapsAndPeers(t *testing.T) {
	piece := plantedReader(t, 100, graph.Options{}).Piece(profile.Span{From: 315 * ms, To: 365 * ms}, nil)
	var entries []time.Duration
	for c := range piece.Calls(0) {
		entries = append(entries, c.Entry)
		parts, _ := piece.Work(nil, c)
		peers := piece.Peers(nil, c)
		if c.Ready != c.Entry+20*ms || c.Kind != "late-sender" || piece.Names.Sites[c.Site].Name != "MPI_Recv" ||
			!slices.Equal(parts, []trace.Part{{Function: "quick", Kind: breakdown.Code, Time: 10 * ms, Share: 1}}) ||
			len(peers) != 1 || peers[0].Role != trace.Sender || peers[0].Rank != 1 || peers[0].Entry != c.Ready {
			t.Errorf("%+v comes after %+v, and has the peers %+v", c, parts, peers)
		}
	}
	// The first reaches into the span, and the gap of the last does.
	if want := []time.Duration{310 * ms, 340 * ms, 370 * ms}; !slices.Equal(entries, want) {
		t.Errorf("the calls begin at %v, want %v", entries, want)
	}
	if trace.Overlap(piece.Critical(1), piece.Span) != piece.Span.Length() || trace.Overlap(piece.Critical(0), piece.Span) != 0 {
		t.Errorf("the critical path is %v on rank 0 and %v on rank 1", piece.Critical(0), piece.Critical(1))
	}
}

func TestPiecesGiveEachCallOnceThoughTheReportReadOnlySome(t *testing.T) {
	const steps = 30_000
	r := plantedReader(t, steps, graph.Options{MostEvents: 20_000})
	if whole := r.Analysed(nil); len(whole.Unread) == 0 || len(whole.NotKept) > 0 {
		t.Fatalf("%v is unread and %v not kept, of a trace that kept all", whole.Unread, whole.NotKept)
	}
	r.sectionLength = r.Run().Length() / 7
	next := 10 * ms
	for piece := range r.Pieces(r.Run(), func(rank int) bool { return rank == 0 }) {
		for c := range piece.Calls(0) {
			if c.Ends {
				continue
			}
			if c.Entry != next || c.Gap.Length() != 10*ms || c.Ready != next+20*ms {
				t.Fatalf("the piece %v has %+v, where a call at %v is next", piece.Span, c, next)
			}
			next += 30 * ms
		}
	}
	if next != steps*30*ms+10*ms {
		t.Errorf("the calls end before %v", next)
	}
}

func TestTheCriticalPathIsAnEstimateUnlessItIsFollowedFromTheEnd(t *testing.T) {
	early := profile.Span{From: 315 * ms, To: 365 * ms}
	if plantedReader(t, 100, graph.Options{}).Piece(early, nil).CriticalEstimated() {
		t.Error("it is an estimate in a run that was read whole")
	}
	const steps = 30_000
	r := plantedReader(t, steps, graph.Options{MostEvents: 20_000})
	r.sectionLength = r.Run().Length() / 7
	if !r.Analysed(nil).CriticalEstimated() {
		t.Error("it is no estimate in windows of the run")
	}
	for piece := range r.Pieces(r.Run(), nil) {
		if isLast := piece.Span.To > steps*30*ms-ms; piece.CriticalEstimated() == isLast {
			t.Errorf("in %v, that it is an estimate is %v", piece.Span, isLast)
		}
	}
}
