package layout

// What a thread does. Package profile describes them.
const (
	InWork = iota
	InIO
	InMPIIO
	InCollectiveIO
	InMutex
	InCritical
	InCondition
	InJoin
	InBarrier
	InTeam
	InIdle
	InSleep
	InAwait
	InLifecycle // a call that begins or ends a rank
	ThreadStates
)

// States divides the life of the thread with the same index, in ticks. Only that thread writes here.
type States struct {
	Begun uint64
	Ended uint64 // or 0
	Now   uint64 // its state
	Since uint64 // when that began
	// Ticks holds the finished stretches of each state. That of InWork means nothing.
	Ticks [ThreadStates]uint64
	_     [48]byte
}
