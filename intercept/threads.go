//go:build linux

package intercept

import (
	"strings"
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// OwnThreads returns the process's ID, and the ID of each thread of Process.Threads, both as the process
// knows them. A thread's is 0 if it has ended or is one of MPI's.
func (r *Recording) OwnThreads() (pid int, tids []int, err error) {
	h, err := r.header()
	threads := read[layout.Thread](r, unsafe.Offsetof(segment.Threads), h.Threads, layout.MaxThreads, &err)
	tids = make([]int, len(threads))
	for i, t := range threads {
		if t.Ended == 0 && t.Helper == 0 {
			tids[i] = int(t.TID)
		}
	}
	return int(h.PID), tids, err
}

// AnnounceThreads says whether each new thread is to send MessageWake.
func (r *Recording) AnnounceThreads(on bool) error {
	var flag uint32
	if on {
		flag = 1
	}
	return writeOne(r, unsafe.Offsetof(segment.Header.Announce), flag)
}

// usageOf returns what a thread noted as it ended, or nil.
func usageOf(t *layout.Thread) *profile.ThreadUsage {
	if t.Ended == 0 {
		return nil
	}
	u := &t.Usage
	usage := &profile.ThreadUsage{
		CPU: time.Duration(u.CPUNanos), MinorFaults: u.MinorFaults, MajorFaults: u.MajorFaults,
		VoluntarySwitches: u.VoluntarySwitches, InvoluntarySwitches: u.InvoluntarySwitches,
	}
	var cpus []int
	for cpu := range 64 * len(u.Allowed) {
		if u.Allowed[cpu/64]>>(cpu%64)&1 != 0 {
			cpus = append(cpus, cpu)
		}
	}
	usage.AllowedCPUs = strings.Join(human.Runs(cpus), ",")
	if u.Migrations >= 0 {
		usage.Migrations = new(uint64(u.Migrations))
	}
	if u.QueuedNanos >= 0 {
		usage.Queued = new(time.Duration(u.QueuedNanos))
	}
	return usage
}
