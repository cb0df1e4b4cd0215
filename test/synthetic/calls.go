package synthetic

import (
	"math/bits"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The indexes of the functions that are more than set-up.
const (
	irecv = iota
	send
	wait
	sendrecv
	isend
	finalize
	allreduce
	bcast
	reduce
	firstLocal = 12
)

var functions = []profile.Function{
	{Name: "MPI_Irecv", Kind: "point-to-point"}, {Name: "MPI_Send", Kind: "point-to-point"}, {Name: "MPI_Wait", Kind: "completion"},
	{Name: "MPI_Sendrecv", Kind: "point-to-point"}, {Name: "MPI_Isend", Kind: "point-to-point"}, {Name: "MPI_Finalize", Kind: "lifecycle"},
	{Name: "MPI_Allreduce", Kind: "collective"}, {Name: "MPI_Bcast", Kind: "collective"}, {Name: "MPI_Reduce", Kind: "collective"},
	{Name: "MPI_Scan", Kind: "collective"}, {Name: "MPI_Barrier", Kind: "collective"}, {Name: "MPI_Cart_create", Kind: "communicator"},
	{Name: "MPI_Comm_rank", Kind: "local"}, {Name: "MPI_Comm_size", Kind: "local"}, {Name: "MPI_Type_size", Kind: "local"},
	{Name: "MPI_Cart_get", Kind: "local"}, {Name: "MPI_Cart_shift", Kind: "local"}, {Name: "MPI_Cart_rank", Kind: "local"},
	{Name: "MPI_Comm_free", Kind: "local"},
}

// The first locations are the call sites. Each exchange has three: to receive, to send and to wait.
const (
	haloSites     = 0
	rebuildSites  = haloSites + 2*3
	allToAllSites = rebuildSites + 2*4
	reduceSites   = allToAllSites + 3
	finalizeSite  = reduceSites + reductions
	setUpSites    = finalizeSite + 1
	sites         = setUpSites + 86
)

// haloBytes is the size of a halo along each axis.
var haloBytes = [3]uint64{7 << 10, 12 << 10, 22 << 10}

func sizeClass(bytes uint64) int32 { return int32(bits.Len64(bytes)) }

// table builds a rank's call table.
type table struct {
	profile.Calls
	random
}

// add returns a new row of so many calls. Like a real one, it has no two times alike.
func (t *table) add(function, site int, peer profile.Rank, calls uint64, spent time.Duration) *profile.Call {
	c := profile.Call{Function: function, Site: site, Peer: peer, SizeClass: profile.None, Calls: calls, Timed: calls, Time: spent, Min: spent, Max: spent}
	if calls > 1 {
		mean := spent / time.Duration(calls)
		c.Min, c.Max = t.around(mean/2, 0.5), min(t.around(2*mean, 0.4), spent)
	}
	t.Calls = append(t.Calls, c)
	return &t.Calls[len(t.Calls)-1]
}

// exchange adds the rows of messages that go to one peer and come from another, with a row for each size class.
// A size depends only on the sender, so that both sides agree.
func (t *table) exchange(function, site int, rank, to, from profile.Rank, n, bytes uint64, classes int, sent time.Duration) {
	size := func(sender profile.Rank, class int) uint64 {
		c := randomOf(bytes, int(sender), site)
		return uint64(c.around(time.Duration(bytes), 0.1)) >> class &^ 7
	}
	t.add(irecv, site, from, n*uint64(classes), t.around(300*time.Duration(n), 0.5))
	for class := range classes {
		c := t.add(function, site+1, to, n, sent)
		c.SizeClass, c.BytesSent, c.MessagesSent = int(sizeClass(size(rank, class))), n*size(rank, class), n
		c = t.add(irecv, site, from, 0, 0)
		c.SizeClass, c.BytesReceived, c.MessagesReceived = int(sizeClass(size(from, class))), n*size(from, class), n
	}
}

// calls returns a rank's table. All but the steps' calls have their time in the set-up.
func (j *job) calls(rank profile.Rank) profile.Calls {
	r, t := &j.ranks[rank], table{random: randomOf(j.Seed, int(rank), -2)}
	j.addSetUp(&t, rank)
	for _, d := range j.directions {
		const rebuilds = Steps / 20
		to, from := profile.Rank(r.neighbours[d]), profile.Rank(r.neighbours[d^1])
		for kind, classes := range []int{3, 2} { // atoms that move to a neighbour, and the new ghosts
			site := rebuildSites + 4*kind
			t.exchange(send, site, rank, to, from, rebuilds, haloBytes[d/2]<<kind, classes, t.around(rebuilds*sending, 0.5))
			c := t.add(sendrecv, site+3, to, rebuilds, t.around(rebuilds*sending, 0.5))
			c.SizeClass, c.BytesSent, c.MessagesSent = 3, 4*rebuilds, rebuilds
			c = t.add(sendrecv, site+3, from, 0, 0)
			c.SizeClass, c.BytesReceived, c.MessagesReceived = 3, 4*rebuilds, rebuilds
		}
		for half := range 2 {
			t.exchange(send, haloSites+3*half, rank, to, from, Steps, haloBytes[d/2], 1, Steps*sending)
		}
	}
	if j.AllToAll {
		j.addAllToAll(&t, rank)
	}
	for half, waited := range r.waited {
		t.add(wait, haloSites+3*half+2, profile.PeerNone, uint64(Steps*len(j.directions)), waited).Comm = profile.None
	}
	for i := 0; i < reductions && j.rounds > 0; i++ {
		c := t.add(allreduce, reduceSites+i, profile.PeerNone, uint64(j.rounds), r.reduced[i])
		c.SizeClass, c.BytesSent, c.BytesReceived = 4, 8*c.Calls, 8*c.Calls
	}
	rest := r.inMPI
	for _, c := range t.Calls {
		rest -= c.Time
	}
	t.add(wait, rebuildSites+2, profile.PeerNone, Steps, rest).Comm = profile.None
	return t.Folded(rank, j.Ranks)
}

// addSetUp adds the calls that are made once, each from its own site.
func (j *job) addSetUp(t *table, rank profile.Rank) {
	for site := setUpSites; site < sites; site++ {
		function := allreduce + site%(len(functions)-allreduce)
		if site%2 == 0 {
			function = allreduce + site/2%2
		}
		if j.PointToPoint {
			function = firstLocal + site%(len(functions)-firstLocal)
		}
		c := t.add(function, site, profile.PeerNone, 1, t.around(200, 0.8))
		if function >= firstLocal {
			c.Comm = site % 2 * 2
			continue
		}
		c.Time = t.around(300*time.Microsecond, 0.9)
		c.Min, c.Max = c.Time, c.Time
		if bytes := uint64(4 << (site % 5)); function <= reduce {
			c.SizeClass, c.BytesSent, c.BytesReceived = int(sizeClass(bytes)), bytes, bytes
			if function != allreduce {
				c.Peer = 0
			}
			if function == bcast && rank != 0 {
				c.BytesSent = 0
			} else if function == bcast || function == reduce && rank != 0 {
				c.BytesReceived = 0
			}
		}
	}
}

// addAllToAll gives rows to the nearest peers, and to the rest the one that the library would once its table is full.
func (j *job) addAllToAll(t *table, rank profile.Rank) {
	const detailed = 300
	add := func(peer profile.Rank, n uint64) {
		t.add(irecv, allToAllSites, peer, n, t.around(50*time.Duration(n), 0.5))
		c := t.add(isend, allToAllSites+1, peer, n, t.around(50*time.Duration(n), 0.5))
		c.SizeClass, c.BytesSent, c.MessagesSent = int(sizeClass(AllToAllBytes)), n*AllToAllBytes, n
		c = t.add(irecv, allToAllSites, peer, 0, 0)
		c.SizeClass, c.BytesReceived, c.MessagesReceived = int(sizeClass(AllToAllBytes)), n*AllToAllBytes, n
	}
	for i := 1; i < min(j.Ranks, detailed); i++ {
		add(profile.Rank((int(rank)+i)%j.Ranks), 1)
	}
	if j.Ranks > detailed {
		add(profile.PeerFolded, uint64(j.Ranks-detailed))
	}
}
