package synthetic

import (
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	directions = 6
	swaps      = 2 * directions // in a step
	// reductions is the number of calls in a round of MPI_Allreduce, and reduceEvery that of steps from one round to the next.
	reductions, reduceEvery = 3, 50
	bins                    = 128
	// libraryEvents is the most that a rank has room for.
	libraryEvents = 4096

	initTime = 2 * time.Second
	// Ranks come to their first step after setUp, of which setUpMPI is in MPI.
	setUp, setUpMPI = 200 * time.Millisecond, 60 * time.Millisecond
	packing         = 40 * time.Microsecond
	sending         = 15 * time.Microsecond
	latency         = 10 * time.Microsecond
	reducing        = 60 * time.Microsecond

	// No message whose hash is above this would be kept in a large job, so those need not be remembered.
	highestHashKept = 0.04
)

// rankClock is how a rank stood as it entered a call: the job's time, and its own time in MPI so far.
type rankClock struct{ at, inMPI time.Duration }

// phase is a swap or a reduction, with the moment at which each rank came to it.
type phase struct {
	// swap is the swap's number in its step. It is negative for a reduction, which all leave at exit.
	swap     int
	exit     time.Duration
	sequence uint32
	// kept is false for a swap that only tells when its lanes were last used.
	kept    bool
	entries []rankClock
}

// rankState is a rank on its way through the job.
type rankState struct {
	rankClock
	extra      time.Duration
	neighbours [directions]int32
	waited     [swaps / directions]time.Duration
	reduced    [reductions]time.Duration
	// binned is the part of inMPI that the timeline has.
	binned time.Duration
}

// job is a simulated job.
type job struct {
	Options
	ranks     []rankState
	timelines [][bins]time.Duration
	phases    []phase
	// directions lists those in which the grid is more than one rank wide.
	directions []int
	rounds     int
	hashLimit  float64
	// step is how long one takes, and width that of a timeline's bins.
	step, width, end time.Duration
}

// gridOf returns the most even three factors of n.
func gridOf(n int) (best [3]int) {
	for x := 1; x*x*x <= n; x++ {
		for y := x; x*y*y <= n; y++ {
			if n%(x*y) == 0 && (best[0] == 0 || x+y+n/(x*y) < best[0]+best[1]+best[2]) {
				best = [3]int{n / (x * y), y, x}
			}
		}
	}
	return best
}

func newJob(o Options) *job {
	j := &job{Options: o, ranks: make([]rankState, o.Ranks), timelines: make([][bins]time.Duration, o.Ranks)}
	j.hashLimit = max(highestHashKept, 5*float64(min(profile.EventsKept(o.Ranks), libraryEvents))/(2*swaps*Steps))
	j.step = Work
	for _, rank := range o.Slow {
		j.ranks[rank].extra, j.step = Extra, Work+Extra
	}
	j.width = (setUp + Steps*j.step) * 5 / 4 / bins
	stride := 1
	for axis, length := range gridOf(o.Ranks) {
		for rank := range j.ranks {
			place := rank / stride % length
			j.ranks[rank].neighbours[2*axis] = int32(rank + ((place+1)%length-place)*stride)
			j.ranks[rank].neighbours[2*axis+1] = int32(rank + ((place+length-1)%length-place)*stride)
		}
		stride *= length
		if length > 1 {
			j.directions = append(j.directions, 2*axis, 2*axis+1)
		}
	}
	for rank := range j.ranks {
		c := randomOf(o.Seed, rank, -1)
		j.ranks[rank].rankClock = rankClock{c.around(setUp, 0.01), setUpMPI}
	}
	return j
}

// sequenceHash hashes a sequence number into the range from 0 to 1, as the library does to decide which events to keep.
func sequenceHash(sequence int) float64 {
	return float64((uint32(sequence)/profile.EventRun+1)*0x9e3779b9|1) / (1 << 32)
}

func simulate(o Options) *job {
	j := newJob(o)
	sent := make([]time.Duration, o.Ranks)
	for step := range Steps {
		for half := range 2 {
			for _, d := range j.directions {
				j.swap(half*directions+d, 2*step+half, sent)
			}
			if half == 0 {
				j.compute(step)
			}
		}
		if !o.PointToPoint && (step+1)%reduceEvery == 0 {
			j.reduce()
		}
	}
	for rank := range j.ranks {
		j.bin(rank)
		j.end = max(j.end, j.ranks[rank].at)
	}
	return j
}

func (j *job) compute(step int) {
	for rank := range j.ranks {
		j.bin(rank)
		c := randomOf(j.Seed, rank, step)
		j.ranks[rank].at += c.around(Work, 0.01) + j.ranks[rank].extra
	}
}

func (j *job) bin(rank int) {
	r := &j.ranks[rank]
	j.timelines[rank][min(r.at/j.width, bins-1)] += r.inMPI - r.binned
	r.binned = r.inMPI
}

// arrive lets all ranks work for a moment, and notes how they then stand if the phase is wanted.
func (j *job) arrive(p phase, wanted bool, entries []time.Duration) {
	for rank := range j.ranks {
		r := &j.ranks[rank]
		r.at += packing + r.at&1023
		entries[rank] = r.at
	}
	if wanted {
		p.entries = make([]rankClock, len(j.ranks))
		for rank := range j.ranks {
			p.entries[rank] = j.ranks[rank].rankClock
		}
		j.phases = append(j.phases, p)
	}
}

// received returns when a rank that began its send at one time has the message that was begun at another.
func received(own, theirs time.Duration) time.Duration {
	return max(own, theirs+latency) + sending + theirs&511
}

// swap sends to one neighbour, and waits for the opposite one.
func (j *job) swap(swap, sequence int, sent []time.Duration) {
	kept := sequenceHash(sequence) < j.hashLimit
	j.arrive(phase{swap: swap, sequence: uint32(sequence), kept: kept}, kept || sequenceHash(sequence+1) < j.hashLimit, sent)
	for rank := range j.ranks {
		r := &j.ranks[rank]
		spent := received(r.at, sent[r.neighbours[swap%directions^1]]) - r.at
		r.at, r.inMPI = r.at+spent, r.inMPI+spent
		r.waited[swap/directions] += spent - sending
	}
}

func (j *job) reduce() {
	entries := make([]time.Duration, len(j.ranks))
	for i := range reductions {
		sequence := j.rounds*reductions + i
		// A round's first call weighs all the steps since the last round, and the others next to nothing.
		kept := i == 0 && sequenceHash(sequence) < 2*j.hashLimit*reduceEvery
		soon := slices.ContainsFunc([]int{0, 1}, func(n int) bool { return sequenceHash(2*(j.rounds+1)*reduceEvery+n) < j.hashLimit })
		wanted := kept || i == reductions-1 && (soon || j.rounds == Steps/reduceEvery-1 || sequenceHash(sequence+1) < 2*j.hashLimit*reduceEvery)
		j.arrive(phase{swap: -1 - i, sequence: uint32(sequence), kept: kept}, wanted, entries)
		exit := slices.Max(entries) + reducing
		if wanted {
			j.phases[len(j.phases)-1].exit = exit
		}
		for rank := range j.ranks {
			r := &j.ranks[rank]
			spent := exitTime(exit, r.at) - r.at
			r.at, r.inMPI = r.at+spent, r.inMPI+spent
			r.reduced[i] += spent
		}
	}
	j.rounds++
}

// exitTime spreads the ranks' exits from a reduction over a few microseconds.
func exitTime(exit, entry time.Duration) time.Duration { return exit + entry&8191 }
