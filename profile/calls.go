package profile

import "time"

// Call adds up the calls that agree in its first six fields and its last. Bytes that arrive
// after their call has returned are in a row of their own, with no Calls.
type Call struct {
	Function int // indexes Node.Functions
	Site     int // indexes Node.Locations, or is Folded
	Thread   int // indexes Process.Threads, or is Folded
	Comm     int // indexes Process.Comms, or is None or Folded
	Peer     Rank
	// SizeClass is the bit length of the message's size, or None or Folded.
	SizeClass int

	Calls uint64
	// Timed is the number of calls behind Min and Max.
	Timed          uint64
	Time, Min, Max time.Duration

	BytesSent, BytesReceived uint64
	// MessagesSent and MessagesReceived count point-to-point messages only.
	MessagesSent, MessagesReceived uint64

	Region int // indexes Process.Regions
}

// Calls is the call table of a process.
type Calls []Call

// MarshalBinary encodes the table.
func (cs Calls) MarshalBinary() ([]byte, error) {
	return encodeTable(cs, 16, func(c Call, row []int64) {
		copy(row, []int64{
			int64(c.Function), int64(c.Site), int64(c.Thread), int64(c.Comm), int64(c.Peer), int64(c.SizeClass),
			int64(c.Calls), int64(c.Timed), int64(c.Time), int64(c.Min), int64(c.Max),
			int64(c.BytesSent), int64(c.BytesReceived), int64(c.MessagesSent), int64(c.MessagesReceived), int64(c.Region),
		})
	}), refusePlaceholder(cs, packedCall)
}

// UnmarshalBinary decodes the table.
func (cs *Calls) UnmarshalBinary(data []byte) (err error) {
	*cs, err = decodeCalls(nil, data)
	return err
}

func decodeCalls(into []Call, data []byte) ([]Call, error) {
	return decodeRows(into, data, 15, func(c *Call, r []int64) {
		_ = r[14]
		c.Function, c.Site, c.Thread, c.Comm, c.Peer, c.SizeClass = int(r[0]), int(r[1]), int(r[2]), int(r[3]), Rank(r[4]), int(r[5])
		c.Calls, c.Timed, c.Time, c.Min, c.Max = uint64(r[6]), uint64(r[7]), time.Duration(r[8]), time.Duration(r[9]), time.Duration(r[10])
		c.BytesSent, c.BytesReceived, c.MessagesSent, c.MessagesReceived = uint64(r[11]), uint64(r[12]), uint64(r[13]), uint64(r[14])
		c.Region = int(optionalColumn(r, 15))
	})
}
