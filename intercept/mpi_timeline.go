//go:build linux

package intercept

import (
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// timeline returns nil if the process was stopped in the middle of changing it.
func (r *Recording) timeline() (t *layout.Timeline) {
	const at = unsafe.Offsetof(segment.Timeline)
	if !r.steady(at, func(err *error) { t = readOne[layout.Timeline](r, at, err) }) {
		return nil
	}
	return t
}

// readTimeline completes the process's bins, which end at its last call, up to end.
func (s *snapshot) readTimeline(p *profile.Process, t *layout.Timeline, end ticks) {
	if t == nil || s.duration(t.Width) == 0 || t.Width > 1<<50 || s.InitEnd == 0 || end <= s.InitEnd {
		return
	}
	width, sums := t.Width, t.Busy[:min(t.Count, layout.MaxBins)]
	for (end-s.InitEnd-1)/width >= layout.MaxBins {
		for i := range len(sums) / 2 {
			sums[i] = sums[2*i+1]
		}
		width, sums = 2*width, sums[:len(sums)/2]
	}
	open := end
	for _, thread := range s.threads {
		if thread.CallStart != 0 && thread.CallClock != layout.CountsNowhere {
			open = min(open, thread.CallStart)
		}
	}
	p.Timeline = &profile.Timeline{Width: s.duration(width), MPI: make([]time.Duration, (end-s.InitEnd-1)/width+1)}
	var before time.Duration
	for i := range p.Timeline.MPI {
		binEnd := min(s.InitEnd+uint64(i+1)*width, end)
		sum := p.MPI - s.between(max(binEnd, open), end)
		if i < len(sums) && binEnd < end {
			sum = s.duration(sums[i])
		}
		p.Timeline.MPI[i] = max(0, min(sum-before, s.duration(binEnd-s.InitEnd-uint64(i)*width)))
		before += p.Timeline.MPI[i]
	}
}
