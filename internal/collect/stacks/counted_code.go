package stacks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// mostSpots bounds the addresses that are kept for a process, and mostCodeRows what is stored of them.
	mostSpots    = 1 << 15
	mostCodeRows = 768
	// An overflow does not say whether the thread was in MPI. So a function gets
	// counts only if at most one in this many parts of its time was MPI's.
	sharedOneIn = 10
)

// routine is a function as it was compiled, with all that was inlined into it.
type routine struct {
	own, mpi time.Duration
	pieces   map[string]*piece // by the functions and files of their frames
}

// piece is the addresses of a routine that have the same functions in their frames.
type piece struct {
	place     // the first of them
	own       time.Duration
	overflows map[int]overflows // by counter
}

type overflows struct {
	number uint64
	count  float64
}

func (p *piece) add(counter int, o overflows) {
	if p.overflows == nil {
		p.overflows = map[int]overflows{}
	}
	sum := p.overflows[counter]
	p.overflows[counter] = overflows{sum.number + o.number, sum.count + o.count}
}

// codeCounts adds up a process's overflows by function.
type codeCounts struct {
	routines map[place]*routine // by their starts
	// spots holds what has come since the last rows, by address: naming waits, since it is slow
	// and most of a waiting rank's overflows are in MPI, whose names nobody needs.
	spots map[place]*piece
	known map[place]*piece // the piece of each address that has been named
}

func (c *codeCounts) routineOf(at place) *routine {
	// Code without unwind rules counts as one routine for each file.
	at.address, _, _ = at.module.rules().Function(at.address)
	if c.routines[at] == nil {
		if c.routines == nil {
			c.routines = map[place]*routine{}
		}
		c.routines[at] = &routine{pieces: map[string]*piece{}}
	}
	return c.routines[at]
}

// spot returns nil if there is no room.
func (c *codeCounts) spot(at place) *piece {
	if known := c.known[at]; known != nil {
		return known
	}
	if c.spots == nil {
		c.spots, c.known = map[place]*piece{}, map[place]*piece{}
	}
	if c.spots[at] == nil && len(c.spots) < mostSpots {
		c.spots[at] = &piece{place: at}
	}
	return c.spots[at]
}

func (c *codeCounts) addTime(at place, cpu time.Duration, inMPI bool) {
	if at.module == nil {
		return
	}
	if r := c.routineOf(at); inMPI {
		r.mpi += cpu
	} else if s := c.spot(at); s != nil {
		r.own, s.own = r.own+cpu, s.own+cpu
	}
}

// addOverflow reports whether there was room.
func (c *codeCounts) addOverflow(at place, counter int, count float64) bool {
	if at.module == nil || at.module.profiler {
		return true
	}
	s := c.spot(at)
	if s != nil {
		s.add(counter, overflows{1, count})
	}
	return s != nil
}

func (r *routine) isOwn() bool { return r.own > 0 && r.mpi <= (r.own+r.mpi)/sharedOneIn }

// unnamed returns the spots in the program's own routines.
func (c *codeCounts) unnamed() (places []place) {
	for at := range c.spots {
		if c.routineOf(at).isOwn() {
			places = append(places, at)
		}
	}
	return places
}

// namesOf gives the places of one piece the same name.
func namesOf(places []place) map[place]string {
	names := map[place]string{}
	for _, at := range places {
		var name strings.Builder
		frames, _ := at.module.framesAt(at.address) // Tree.Name reports the problem
		for _, f := range frames {
			name.WriteString(f.Function + "\x00" + f.File + "\x00")
		}
		names[at] = name.String()
	}
	return names
}

// name moves spots into their pieces.
func (c *codeCounts) name(names map[place]string) {
	for at, name := range names {
		s, r := c.spots[at], c.routineOf(at)
		if p := r.pieces[name]; p == nil {
			r.pieces[name] = s
		} else {
			p.own += s.own
			for counter, o := range s.overflows {
				p.add(counter, o)
			}
		}
		if delete(c.spots, at); len(c.known) < mostSpots {
			c.known[at] = r.pieces[name]
		}
	}
}

// rows returns the counts of the pieces with most time.
func (c *codeCounts) rows(tables *intercept.Tables) (rows profile.CodeCounts) {
	var pieces []*piece
	for _, r := range c.routines {
		if r.isOwn() {
			pieces = slices.AppendSeq(pieces, maps.Values(r.pieces))
		}
	}
	slices.SortFunc(pieces, func(a, b *piece) int { return cmp.Or(cmp.Compare(b.own, a.own), cmp.Compare(a.address, b.address)) })
	for _, p := range pieces {
		if len(rows)+1+len(p.overflows) > mostCodeRows {
			break
		}
		location := tables.Location(p.module.describe(), p.address)
		rows = append(rows, profile.CodeCount{Location: location, Counter: profile.None, Count: uint64(p.own)})
		for _, counter := range slices.Sorted(maps.Keys(p.overflows)) {
			o := p.overflows[counter]
			rows = append(rows, profile.CodeCount{Location: location, Counter: counter, Count: uint64(o.count), Overflows: o.number})
		}
	}
	return rows
}
