package profile

import "time"

// Truncated stands for callers that could not be unwound.
const Truncated = -3

// Stack is a call stack: its innermost location, and the stack of that one's caller.
type Stack struct {
	// Caller indexes an earlier Stack. It is None at the thread's entry,
	// Truncated, or Folded if there were too many stacks to keep the callers.
	Caller   int
	Location int // indexes Node.Locations
}

// Stacks is the tree of all call stacks of a node.
type Stacks []Stack

// MarshalBinary encodes the table.
func (ss Stacks) MarshalBinary() ([]byte, error) {
	return encodeTable(ss, 2, func(s Stack, row []int64) { row[0], row[1] = int64(s.Caller), int64(s.Location) }), nil
}

// UnmarshalBinary decodes the table.
func (ss *Stacks) UnmarshalBinary(data []byte) (err error) {
	*ss, err = decodeRows(nil, data, 2, func(s *Stack, r []int64) { *s = Stack{int(r[0]), int(r[1])} })
	return err
}

// Sample adds up the samples that agree in its first three fields and its last three. Those of a thread that only spins or waits are left out.
type Sample struct {
	Thread int // indexes Process.Threads
	// Stack indexes Node.Stacks, or is one of the values of Stack.Caller. In an
	// MPI call, it ends at the call.
	Stack int
	// Function indexes Node.Functions, or is None outside MPI.
	Function int

	Count uint64
	CPU   time.Duration

	Region int // indexes Process.Regions
	// State is User, System, Faulting, Formatting or IO. In MPI, and in results of earlier releases, it is User.
	State State
	// Serial says that no parallel region was open, between init and finalize.
	Serial bool
}

// Samples is the sample table of a process.
type Samples []Sample

// MarshalBinary encodes the table.
func (ss Samples) MarshalBinary() ([]byte, error) {
	return encodeTable(ss, 8, func(s Sample, row []int64) {
		copy(row, []int64{int64(s.Thread), int64(s.Stack), int64(s.Function), int64(s.Count), int64(s.CPU), int64(s.Region), int64(s.State), bit(s.Serial)})
	}), refusePlaceholder(ss, packedSample)
}

// UnmarshalBinary decodes the table.
func (ss *Samples) UnmarshalBinary(data []byte) (err error) {
	*ss, err = decodeSamples(nil, data)
	return err
}

func decodeSamples(into []Sample, data []byte) ([]Sample, error) {
	return decodeRows(into, data, 5, func(s *Sample, r []int64) {
		s.Thread, s.Stack, s.Function, s.Count, s.CPU, s.Region = int(r[0]), int(r[1]), int(r[2]), uint64(r[3]), time.Duration(r[4]), int(optionalColumn(r, 5))
		s.State, s.Serial = State(optionalColumn(r, 6)), optionalColumn(r, 7) != 0
	})
}
