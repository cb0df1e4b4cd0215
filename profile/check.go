package profile

import (
	"errors"
	"math"
	"slices"
)

// Check is what a process recorded under --check.
type Check struct {
	Types     []Datatype `cbor:"1,keyasint,omitempty"`
	Arguments Arguments  `cbor:"2,keyasint,omitempty"`
	// Operations counts its sends, receives and collectives, recorded or not. Stopped says that later ones were not.
	Operations uint64 `cbor:"3,keyasint,omitempty"`
	Stopped    bool   `cbor:"4,keyasint,omitempty"`
	// Unordered says that threads may have called MPI together, and Leaked lists the requests that outlived MPI_Finalize.
	Unordered bool   `cbor:"5,keyasint,omitempty"`
	Leaked    []Need `cbor:"6,keyasint,omitempty"`
}

// Datatype is a signature: its Runs, over and over, up to so many Elements. A predefined one has no Runs.
type Datatype struct {
	Name     string `cbor:"1,keyasint,omitempty"`
	Size     uint64 `cbor:"2,keyasint,omitempty"`
	Elements uint64 `cbor:"3,keyasint,omitempty"`
	// Runs holds pairs of an earlier, predefined type's index and a count.
	Runs [][2]uint64 `cbor:"4,keyasint,omitempty"`
}

// Part says what part of a call an Argument describes.
type Part int

// The parts. A collective whose blocks may differ has a row for each of them too.
const (
	Sends Part = iota + 1
	Receives
	Meets
	SendsBlock
	ReceivesBlock
)

// NoRoot is the Tag of a collective that has none.
const NoRoot = math.MinInt32

// Data is so many of a datatype, which indexes Check.Types or is None. Count is negative if the call has no such data.
type Data struct {
	Count int64
	Type  int
}

// Argument describes Repeat calls in a row with one part, communicator, peer and tag. Its indexes are those of Call.
// A receive that still has a wildcard stands for those whose message is not known.
type Argument struct {
	Part                 Part
	Function, Site, Comm int
	Peer                 Rank
	// Tag is, for a collective, the root as the program gave it.
	Tag int
	// Op is 0 for none, 255 for the program's own, or else from 1 for MPI_MAX in the order of the standard.
	Op int
	// Data has a second entry for a collective that both sends and receives blocks.
	Data   [2]Data
	Repeat uint64
	// Loose says that the calls may have matched out of this order, and Last that nothing after them is sure.
	Loose, Last bool
}

// Arguments is a table in the order of the calls.
type Arguments []Argument

// MarshalBinary gives the stored form.
func (t Arguments) MarshalBinary() ([]byte, error) {
	return encodeTable(t, 13, func(a Argument, row []int64) {
		copy(row, []int64{
			int64(a.Part), int64(a.Function), int64(a.Site), int64(a.Comm), int64(a.Peer), int64(a.Tag), int64(a.Op),
			a.Data[0].Count, int64(a.Data[0].Type), a.Data[1].Count, int64(a.Data[1].Type), int64(a.Repeat), bit(a.Loose) | bit(a.Last)<<1,
		})
	}), nil
}

// UnmarshalBinary reads the stored form.
func (t *Arguments) UnmarshalBinary(data []byte) (err error) {
	*t, err = decodeRows(nil, data, 13, func(a *Argument, r []int64) {
		*a = Argument{
			Part(r[0]), int(r[1]), int(r[2]), int(r[3]), Rank(r[4]), int(r[5]), int(r[6]),
			[2]Data{{r[7], int(r[8])}, {r[9], int(r[10])}}, uint64(r[11]), r[12]&1 != 0, r[12]&2 != 0,
		}
	})
	return err
}

func (p *Process) checkArguments() error {
	c := p.Check
	if c == nil {
		return nil
	}
	for i, t := range c.Types {
		if slices.ContainsFunc(t.Runs, func(run [2]uint64) bool { return run[0] >= uint64(i) || run[1] == 0 || c.Types[run[0]].Runs != nil }) {
			return errors.New("a datatype is impossible")
		}
	}
	if !p.validNeeds(c.Leaked) || slices.ContainsFunc(c.Arguments, func(a Argument) bool {
		return !p.validIndexes(a.Function, a.Site, a.Comm, a.Peer) || a.Site < 0 || a.Comm < 0 || a.Repeat >= 1<<62 ||
			!within(a.Data[0].Type, None, len(c.Types)) || !within(a.Data[1].Type, None, len(c.Types))
	}) {
		return errors.New("a call's arguments are impossible")
	}
	return nil
}
