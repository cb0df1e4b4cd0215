package stacks

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// maxWaits bounds a process's table. Beyond it, a new row has no callers.
const maxWaits = 1 << 12

// stateSums adds up the samples of time that is no computing.
type stateSums struct {
	waits                         map[profile.Wait]time.Duration // the keys have no Time
	spinning, inRuntime, retrying map[int]time.Duration          // by thread
	inRuntimeOf, retryingIn       map[int]time.Duration          // by parallel region
	formatting                    map[int]time.Duration          // by file
	// unflushed holds each thread's formatting whose data have not yet been seen to reach a file.
	unflushed map[int]formatted
	// The times of the last sample in a runtime that told of no regions, and of the last while one did. A runtime starts before it tells.
	lastUnseen, lastFollowed time.Duration
}

// formatted is some time, and the file that the thread had used before it.
type formatted struct {
	time time.Duration
	file int
}

func newStateSums() stateSums {
	times := func() map[int]time.Duration { return map[int]time.Duration{} }
	return stateSums{
		waits: map[profile.Wait]time.Duration{}, spinning: times(), inRuntime: times(), retrying: times(),
		inRuntimeOf: times(), retryingIn: times(), formatting: times(), unflushed: map[int]formatted{},
	}
}

// marker is the innermost frame of time in a state.
type marker struct {
	state profile.State
	name  string
}

// The addresses of markers lie in no module, and above any code.
const firstMarker = 1 << 60

// maxMarkers is far more than there are wrapped functions. A rank may have overwritten its samples.
const maxMarkers = 1024

func (t *Tree) addressOfMarker(m marker) codeAddress {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.markers) >= maxMarkers {
		m.name = "[unknown call]"
	}
	i := slices.Index(t.markers, m)
	if i < 0 {
		i, t.markers = len(t.markers), append(t.markers, m)
	}
	return codeAddress{address: firstMarker + t.markersFrom + uint64(i)}
}

// nameMarker takes a location that is in no module.
func (t *Tree) nameMarker(l *profile.Location) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if i := l.Address - firstMarker - t.markersFrom; i < uint64(len(t.markers)) {
		l.State, l.Frames = t.markers[i].state, []profile.Frame{{Function: t.markers[i].name}}
	}
}

// addWait takes the sample with which a call has ended.
func (s *Sampler) addWait(sample *intercept.Sample) {
	root := s.walk(sample)
	s.stack = s.stack[s.innerRuntimeFrames():]
	m := marker{sample.Doing, cmp.Or(sample.Callee, "[OpenMP lock]")}
	if sample.Doing == profile.Team {
		m.name = profile.WaitingForThreads
	}
	// The table of regions has the waiting of whole teams.
	s.addTimeIn(m, sample, root, sample.Waited, sample.Doing != profile.Team)
}

// addTimeIn puts a marker on s.stack. A long call is several timed samples, as work of that length would be.
func (s *Sampler) addTimeIn(m marker, sample *intercept.Sample, root int, spent time.Duration, toTable bool) {
	const usualLength, mostParts = 10 * time.Millisecond, 256
	frames := slices.Concat([]codeAddress{s.tree.addressOfMarker(m)}, s.stack)
	key := profile.Wait{Thread: sample.Thread, Stack: s.tree.add(frames, root), Region: sample.Region}
	if _, known := s.states.waits[key]; key.Stack < 0 || toTable && !known && len(s.states.waits) >= maxWaits {
		key.Stack = s.tree.add(frames[:1], profile.Folded)
	}
	if toTable && key.Stack >= 0 {
		s.states.waits[key] += spent
	}
	canHoldUpRanks := sample.CallsMPI || m.state.IsTeamWork(sample.WorksFor != profile.None)
	if sample.Phase != profile.Running || !canHoldUpRanks {
		return
	}
	parts := time.Duration(1)
	if sample.Waited > 0 {
		parts = min(max(spent/usualLength, 1), mostParts)
	}
	for part := range parts {
		timed := timedSample{ticks: sample.Ticks, thread: sample.Thread, stack: key.Stack, cpu: spent / parts}
		if parts > 1 {
			timed.earlier = spent / parts * (2*part + 1) / 2
		}
		s.timed.add(timed)
	}
}

// addIfSpinning takes a sample that has been walked, if it found its thread waiting or in an OpenMP runtime.
// One that lies in the program's own code is work in any state: that is a signal's handler.
func (s *Sampler) addIfSpinning(sample *intercept.Sample, root int) bool {
	if sample.Function != profile.None || sample.Doing == profile.IO {
		return false
	}
	inner := s.innerRuntimeFrames()
	inRuntime := inner > 0 && !s.stack[inner-1].isQuery()
	if sample.FollowsOpenMP {
		s.states.lastFollowed = max(s.states.lastFollowed, sample.Time)
	} else if inRuntime && sample.Phase == profile.Running {
		s.states.lastUnseen = max(s.states.lastUnseen, sample.Time)
	}
	isUntimed := sample.Doing == profile.User || sample.Doing == profile.Critical
	inWrapperOrLibc := len(s.stack) == 0 || s.stack[0].inCLibrary()
	// A wrapper does not see the end of a failed try for a lock of OpenMP's, so that state counts only in the runtime.
	inWaitingCall := inRuntime || inWrapperOrLibc && sample.Doing != profile.Critical
	switch {
	case inRuntime && isUntimed && !sample.Serial && s.stack[inner-1].isRetry():
		s.states.retrying[sample.Thread] += sample.CPU
		s.states.retryingIn[sample.Parallel] += sample.CPU
		s.stack = s.stack[inner:]
		s.addTimeIn(marker{profile.Retrying, profile.RetryingInOpenMP}, sample, root, sample.CPU, true)
	case sample.Doing == profile.User && inRuntime && sample.Serial && sample.FollowsOpenMP:
		s.stack = s.stack[inner:] // there is no team to wait for
		return false
	case sample.Doing == profile.User && inRuntime:
		s.states.inRuntime[sample.Thread] += sample.CPU
		s.states.inRuntimeOf[sample.Parallel] += sample.CPU
		s.stack = s.stack[inner:]
		s.addTimeIn(marker{profile.InRuntime, profile.InOpenMPRuntime}, sample, root, sample.CPU, true)
	case sample.Doing != profile.User && inWaitingCall:
		s.states.spinning[sample.Thread] += sample.CPU
	default:
		return false
	}
	return true
}

// stateOf takes a sample of work that has been walked.
func (s *Sampler) stateOf(sample *intercept.Sample) profile.State {
	switch {
	case sample.Function != profile.None:
		return profile.User
	case sample.Doing == profile.IO:
		return profile.IO
	case sample.File != profile.None && s.streamFrames() > 0:
		return profile.Formatting
	}
	return sample.Mode
}

// noteFile gives the formatting of a thread's last sample to the file that it has used next.
func (s *Sampler) noteFile(sample *intercept.Sample) {
	if f, waits := s.states.unflushed[sample.Thread]; waits && sample.File != profile.None {
		s.states.formatting[sample.File] += f.time
		delete(s.states.unflushed, sample.Thread)
	}
}

// addFormatting puts the marker in the place of the stream's functions.
func (s *Sampler) addFormatting(sample *intercept.Sample, root int) {
	if sample.Stream != profile.None {
		s.states.formatting[sample.Stream] += sample.CPU
	} else {
		s.states.unflushed[sample.Thread] = formatted{sample.CPU, sample.File}
	}
	s.stack = s.stack[s.streamFrames():]
	s.addTimeIn(marker{profile.Formatting, profile.FormattingData}, sample, root, sample.CPU, true)
}

func (s *Sampler) fillStates(p *profile.Process) {
	p.UnseenOpenMP = s.states.lastUnseen > s.states.lastFollowed
	for key, spent := range s.states.waits {
		if key.Thread < len(p.Threads) && key.Region < max(len(p.Regions), 1) {
			key.Time = spent
			p.Waits = append(p.Waits, key)
		}
	}
	slices.SortFunc(p.Waits, func(a, b profile.Wait) int { return cmp.Or(a.Thread-b.Thread, a.Stack-b.Stack, a.Region-b.Region) })
	for i := range p.Threads {
		if life := p.Threads[i].Life; life != nil {
			life.Spinning, life.InRuntime, life.Retrying = s.states.spinning[i], s.states.inRuntime[i], s.states.retrying[i]
		}
	}
	for i := range p.Files {
		p.Files[i].Formatting = s.states.formatting[i]
	}
	for _, f := range s.states.unflushed {
		if f.file < len(p.Files) {
			p.Files[f.file].Formatting += f.time
		}
	}
}
