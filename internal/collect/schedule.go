package collect

import "time"

// Traces are large and change everywhere at once, so they are taken ever more rarely:
// after each further 12.5% of run time, and at least every ten minutes.
const (
	traceLagDivisor = 8
	longestTraceLag = 10 * time.Minute
)

// schedule decides when a job's node file and traces are written. It does no I/O and reads no clock.
type schedule struct {
	started time.Time

	stale bool // the node file is out of date
	due   bool // the next flush writes it, even if ranks are still running

	tookAllTraces bool // since the last write, and not just that of a rank that ended
	nextTraces    time.Time
}

// wantsTraces reports whether a reading of a running rank is to include its trace.
func (s *schedule) wantsTraces(now time.Time) bool { return !now.Before(s.nextTraces) }

// takeTracesNext is for a job that is about to be killed.
func (s *schedule) takeTracesNext() { s.nextTraces = time.Time{} }

// postponeTraces follows a write. Its own time does not count towards the next interval.
func (s *schedule) postponeTraces(now time.Time) {
	if s.tookAllTraces {
		s.tookAllTraces = false
		s.nextTraces = now.Add(min(now.Sub(s.started)/traceLagDivisor, longestTraceLag))
	}
}
