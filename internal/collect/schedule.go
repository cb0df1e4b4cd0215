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

	tracesStale   bool // the file of traces is out of date
	tookAllTraces bool // since the last write, and not just that of a rank that ended
	nextTraces    time.Time
}

// wantsTraces reports whether a reading of a running rank is to include its trace.
func (s *schedule) wantsTraces(now time.Time) bool { return !now.Before(s.nextTraces) }

// takeTracesNext is for a job that is about to be killed.
func (s *schedule) takeTracesNext() { s.nextTraces = time.Time{} }

// rankChanged notes a new reading of a rank. tracesWanted is what wantsTraces said, final says that
// the rank has just left or died, and hasEnded that it did so now or earlier.
func (s *schedule) rankChanged(tracesWanted, final, hasEnded bool) {
	s.stale = true
	s.tracesStale = s.tracesStale || tracesWanted || hasEnded
	s.tookAllTraces = s.tookAllTraces || tracesWanted && !final
}

// checkpoint makes whatever has changed due.
func (s *schedule) checkpoint() { s.due = s.stale }

// mustWrite calls settled, which reads the ranks, only if the answer depends on it.
func (s *schedule) mustWrite(settled func() bool) bool { return s.due || s.stale && settled() }

// postponeTraces follows a write. Its own time does not count towards the next interval.
func (s *schedule) postponeTraces(now time.Time) {
	if s.tookAllTraces {
		s.tookAllTraces = false
		s.nextTraces = now.Add(min(now.Sub(s.started)/traceLagDivisor, longestTraceLag))
	}
}

// flushed notes an attempt to write. One that failed is repeated.
func (s *schedule) flushed(ok bool) {
	s.due = false
	s.stale = !ok
}
