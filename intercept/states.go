//go:build linux

package intercept

import (
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var states = [layout.ThreadStates]profile.State{
	layout.InIO: profile.IO, layout.InMPIIO: profile.MPIIO, layout.InCollectiveIO: profile.CollectiveIO,
	layout.InMutex: profile.Mutex, layout.InCritical: profile.Critical,
	layout.InCondition: profile.Condition, layout.InJoin: profile.Join, layout.InBarrier: profile.Barrier, layout.InTeam: profile.Team,
	layout.InIdle: profile.Idle, layout.InSleep: profile.Sleep, layout.InAwait: profile.Await,
}

var modes = [...]profile.State{layout.ModeUser: profile.User, layout.ModeSystemCall: profile.System, layout.ModeFault: profile.Faulting}

func (r *Recording) readStates() ([]layout.States, error) {
	h, err := r.header()
	all := read[layout.States](r, unsafe.Offsetof(segment.States), h.Threads, layout.MaxThreads, &err)
	return all, err
}

func (r *Recording) copyStates() (fill, error) {
	all, err := r.readStates()
	return func(p *profile.Process, s *snapshot, _ *Tables) error {
		for i := range min(len(all), len(p.Threads)) {
			if all[i].Begun != 0 && !p.Threads[i].Helper {
				p.Threads[i].Life = s.lifeOf(&all[i])
			}
		}
		addOpenLifecycleCall(p)
		return nil
	}, err
}

func (s *snapshot) lifeOf(raw *layout.States) *profile.Life {
	end := raw.Ended
	if end == 0 {
		end = s.now
	}
	life := &profile.Life{Length: s.between(raw.Begun, end), InLifecycle: s.duration(raw.Ticks[layout.InLifecycle])}
	for i, state := range states {
		spent := s.duration(raw.Ticks[i])
		if uint64(i) == raw.Now {
			spent += s.between(raw.Since, end)
		}
		if state != profile.User && spent > 0 {
			life.Timed = append(life.Timed, make([]time.Duration, int(state)+1-len(life.Timed))...)
			life.Timed[state] = min(spent, life.Length)
		}
	}
	return life
}

// addOpenLifecycleCall is for a rank that is within init or finalize, as it is when it hands over its records. The thread that has made most calls is there.
func addOpenLifecycleCall(p *profile.Process) {
	open := p.Init + p.Finalize
	var caller *profile.Thread
	for i := range p.Threads {
		if t := &p.Threads[i]; t.Life != nil {
			open -= t.Life.InLifecycle
			if caller == nil || t.MPICalls > caller.MPICalls {
				caller = t
			}
		}
	}
	if caller != nil {
		caller.Life.InLifecycle += max(open, 0)
	}
}
