package stacks

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/unwind"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// A thread that has had no sample for so long may be asleep.
const maybeAsleepAfter = 200 * time.Millisecond

// sighting is a thread's last sample, at a time of the monotonic clock.
type sighting struct {
	stack int
	at    time.Duration
	inMPI bool
}

// liveMemory reads another process, which goes on undisturbed.
type liveMemory int

func (pid liveMemory) ReadAt(into []byte, address int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(int(pid), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if n < len(into) {
		return max(n, 0), cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return n, nil
}

func (pid liveMemory) Word(address uint64) (uint64, bool) {
	var word [8]byte
	_, err := pid.ReadAt(word[:], int64(address))
	return binary.NativeEndian.Uint64(word[:]), err == nil
}

// sleepingStack returns the stack of a thread that is in a system call. Yama may forbid that.
func (s *Sampler) sleepingStack(thread, tid int) (stack int, ok bool) {
	state := func() string {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/syscall", s.space.pid, tid))
		return string(data)
	}
	before := state()
	fields := strings.Fields(before)
	if len(fields) < 3 {
		return 0, false
	}
	sp, _ := strconv.ParseUint(fields[len(fields)-2], 0, 64)
	pc, _ := strconv.ParseUint(fields[len(fields)-1], 0, 64)
	s.tree.modules.unwinding.Lock()
	defer s.tree.modules.unwinding.Unlock()
	s.space.upToDate = false
	root := s.walkFrom(unwind.Asleep(pc, sp), liveMemory(s.space.pid), 0)
	var python []intercept.PythonFrame
	if s.recording != nil {
		python = s.recording.SleepingPython(thread, liveMemory(s.space.pid))
	}
	s.complete(python, "")
	if state() != before {
		return 0, false
	}
	stack = s.tree.add(s.stack, root)
	return stack, stack >= 0
}

func monotonicNow() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // cannot fail for this clock
	return time.Duration(ts.Nano())
}

// fillSightings notes where the threads that matter to MPI are, while they are outside it and the process has not finished.
func (s *Sampler) fillSightings(p *profile.Process, now time.Duration) {
	if p.Phase != profile.Loaded && p.Phase != profile.Running || p.Exited {
		return
	}
	for i := range p.Threads {
		t := &p.Threads[i]
		if t.Open != nil || t.Usage != nil || !t.Leads() {
			continue
		}
		last, sampled := s.latest[i]
		age := max(now-last.at, 0)
		// A loop of polls is often found between two of them.
		if sampled && last.stack >= 0 && (!last.inMPI || age < maybeAsleepAfter) {
			t.Sighting = &profile.Sighting{Stack: last.stack, Age: age, InCall: last.inMPI}
		}
		if p.Ended || t.Sighting != nil && age < maybeAsleepAfter && !last.inMPI {
			continue
		}
		if stack, ok := s.sleepingStack(i, t.TID); ok {
			t.Sighting = &profile.Sighting{Stack: stack, Asleep: true}
		}
	}
}

// KeepSightings is for a process that was killed, whose threads cannot be looked at any more.
// It prefers where an earlier reading saw a sleeping thread to a sample from before that.
func KeepSightings(p, earlier *profile.Process) {
	if !p.Ended || p.Phase >= profile.Finalizing || p.Exited {
		return
	}
	elapsed := p.Observed.Sub(earlier.Observed)
	for i := range min(len(p.Threads), len(earlier.Threads)) {
		t, was := &p.Threads[i], earlier.Threads[i].Sighting
		if t.Open == nil && was != nil && (t.Sighting == nil || was.Age+elapsed < t.Sighting.Age) {
			t.Sighting = &profile.Sighting{Stack: was.Stack, Age: was.Age + elapsed, Asleep: was.Asleep, InCall: was.InCall}
		}
	}
}
