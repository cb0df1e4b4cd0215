package graph

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/graph/clocks"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Options says which part of a job to follow.
type Options struct {
	// Span, if not nil, narrows the graph to the calls that overlap it or whose gaps do, and the calls nearby that they depend on.
	// Each rank's last call is always there.
	Span *profile.Span
	// LinesOf, if not nil, is a graph of the whole run. Threads then share a line where they do in that.
	LinesOf *Graph
	// MostEvents bounds the work and the memory: of a job that has more, only some windows are read. 0 means the default.
	MostEvents int
	// FileCalls keeps the calls of MPI-IO that involve no other rank. Otherwise they are part of the gaps, like any other I/O.
	FileCalls bool
	// Messages asks for Graph.Messages.
	Messages bool
	// Progress, if not nil, is told now and then how many ranks are done. Any goroutine may call it.
	Progress func(done, total int)
}

// builder holds what is needed only while a graph is built.
type builder struct {
	*Graph
	ranks []rank
	// indexOf gives the index in ranks of each rank of the world, or -1.
	indexOf []int32
	// rankOfLine holds indexes in ranks.
	rankOfLine []int32
	plan       plan
	protocol   protocol
	unlocks    []unlock
	endings    endings
	// returns holds the leads that were mostly work, in the order of their ends.
	returns []leadOfCall
}

// rank is a process that has a trace. Its times are on the job's clock.
type rank struct {
	*profile.Process
	clock     *clocks.Clock
	functions []function
	// life runs from the end of its init to the end of its trace.
	life  profile.Span
	whole []profile.Span

	// Its lines are those from firstLine up to endLine. mainLine ends with its Finalize or Closing.
	firstLine, endLine, mainLine int32
	// operations holds those of each lane together.
	operations []operation
	lanes      []lane
	// firstPolls holds the first poll of each Loop, by the loop's place among the rank's calls.
	firstPolls map[CallID]firstPoll
	// longFrom is the length from which all of its calls are in the graph.
	longFrom time.Duration
}

// function is what the table of calls says of one.
type function struct {
	kind   calls.Kind
	traits calls.Traits
}

// Build works on the ranks that have a trace, and returns nil if none has.
func Build(job *profile.Job, o Options) *Graph {
	b := newBuilder(job)
	if b == nil {
		return nil
	}
	b.choose(o)
	b.plan.fileCalls = o.FileCalls
	b.readRanks(o.Progress)
	b.matchMessages()
	b.reviewLoops()
	b.learnProtocol()
	b.findEndings()
	b.listReturns()
	b.matchCollectives()
	b.findUnlocks()
	b.findNeeds()
	if o.Messages {
		b.listMessages()
	}
	for i := range b.ranks {
		b.ranks[i].operations, b.ranks[i].lanes = nil, nil
	}
	b.settleLeads()
	b.putInOrder()
	b.settleRun()
	b.scale()
	b.measureLastGaps()
	b.settleMixedGaps()
	return b.Graph
}

func newBuilder(job *profile.Job) *builder {
	var traced []*profile.Process
	var highest profile.Rank
	for _, p := range job.Ranks {
		if p.Trace != nil {
			traced = append(traced, p)
			highest = max(highest, p.Rank)
		}
	}
	if len(traced) == 0 {
		return nil
	}
	b := &builder{Graph: &Graph{Job: job}, ranks: make([]rank, len(traced)), indexOf: make([]int32, highest+1)}
	for i := range b.indexOf {
		b.indexOf[i] = -1
	}
	aligned := clocks.Align(traced)
	functions := map[*profile.Node][]function{}
	for i, p := range traced {
		if functions[p.Node] == nil {
			functions[p.Node] = functionsOf(p.Node)
		}
		r := rank{Process: p, clock: &aligned[i], functions: functions[p.Node]}
		r.life = r.clock.Span(profile.Span{To: p.Trace.Covers})
		r.whole = wholeStretches(&r)
		b.ranks[i], b.indexOf[p.Rank] = r, int32(i)
		b.Run.To = max(b.Run.To, r.life.To)
		b.ClockError = max(b.ClockError, r.clock.Error)
	}
	return b
}

func functionsOf(node *profile.Node) []function {
	functions := make([]function, len(node.Functions))
	for i, f := range node.Functions {
		functions[i] = function{calls.Kind(f.Kind), calls.TraitsOf(f.Name)}
	}
	return functions
}

// functionOf returns nothing for a call that is Closing.
func (r *rank) functionOf(c *Call) function {
	if c.Function < 0 {
		return function{}
	}
	return r.functions[c.Function]
}

// peer returns nil for a rank that has no trace, and for what is no rank.
func (b *builder) peer(world profile.Rank) *rank {
	if world < 0 || int(world) >= len(b.indexOf) || b.indexOf[world] < 0 {
		return nil
	}
	return &b.ranks[b.indexOf[world]]
}

func (b *builder) rankOf(id CallID) *rank { return &b.ranks[b.rankOfLine[b.Calls[id].Line]] }

// callsOf returns the range of the calls of all of a rank's lines.
func (b *builder) callsOf(r *rank) (first, end CallID) {
	return b.Lines[r.firstLine].First, b.Lines[r.endLine-1].End
}

// lastCall returns a rank's Finalize or Closing.
func (b *builder) lastCall(r *rank) CallID { return b.Lines[r.mainLine].End - 1 }

// settleRun ends the run with its last call, which the traces' own ends only approximate.
func (b *builder) settleRun() {
	b.Run.To = 0
	for i := range b.Lines {
		b.Run.To = max(b.Run.To, b.Calls[b.Lines[i].End-1].Exit)
	}
	run := []profile.Span{b.Run}
	b.Windows, b.Unread = intersect(b.Windows, run), intersect(b.Unread, run)
	if b.Complete {
		b.Windows = run
	}
}

// isSingle reports whether all of a call's time is that of one operation.
func (f function) isSingle() bool { return !f.traits.Has(calls.ManyTransfers) }

// awaitsOthers is false for a call that does its work without other ranks, such as reading a file.
func (f function) awaitsOthers() bool { return f.kind != calls.IO && f.kind != calls.Local }
