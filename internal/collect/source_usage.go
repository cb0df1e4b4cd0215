package collect

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v3/process"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// usageSource adds what the kernel says of a rank's CPU time, memory and threads.
func usageSource(j *job) {
	cpuBeforeHello := map[*rank]time.Duration{}
	j.hooks.admit = append(j.hooks.admit, func(a arrival) {
		if u := usageOf(a.client.pid); u != nil {
			cpuBeforeHello[a.rank] = u.User + u.System
		}
	})
	j.hooks.amend = append(j.hooks.amend, func(r *rank, p *profile.Process) {
		p.Usage = usageOf(p.PID)
		if p.Usage != nil {
			p.Usage.Earlier = cpuBeforeHello[r]
		} else if r.last != nil {
			p.Usage = r.last.Usage
		}
		addThreadUsage(p, r.last)
	})
}

// procField scans the value of a "label: value" line of a file in /proc.
func procField(text, label string, value any) bool {
	_, rest, found := strings.Cut(text, "\n"+label)
	_, err := fmt.Sscan(strings.TrimLeft(rest, " \t:"), value)
	return found && err == nil
}

// usageOf returns nil for a process that has exited.
func usageOf(pid int) *profile.Usage {
	times, err := (&psprocess.Process{Pid: int32(pid)}).Times()
	// gopsutil v3 does not give the high-water mark.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	var peak uint64
	if err != nil || !procField(string(status), "VmHWM", &peak) {
		return nil
	}
	return &profile.Usage{
		User:            time.Duration(times.User * float64(time.Second)),
		System:          time.Duration(times.System * float64(time.Second)),
		PeakMemoryBytes: peak * 1024,
	}
}

// addThreadUsage fills in what the kernel says of p's live threads, and adds
// those that the library never saw. The others keep their facts from earlier.
func addThreadUsage(p, earlier *profile.Process) {
	byTID := map[int]int{}
	for i, t := range p.Threads {
		if t.Usage == nil && t.TID != 0 {
			byTID[t.TID] = i
		}
	}
	// A thread that has just noted its own end is still in /proc.
	listed := func(tid int) bool {
		return slices.ContainsFunc(p.Threads, func(t profile.Thread) bool { return t.TID == tid })
	}
	// The record with TID 0 is shared by the threads beyond the library's limit, and stands for any that are not listed.
	folding := listed(0)
	const maxThreads = 256 // the list must not grow with every short-lived thread
	set := func(tid int, usage *profile.ThreadUsage) {
		if i, ok := byTID[tid]; ok {
			p.Threads[i].Usage = usage
			delete(byTID, tid)
		} else if !folding && len(p.Threads) < maxThreads && !listed(tid) {
			p.Threads = append(p.Threads, profile.Thread{TID: tid, Main: tid == p.PID, Usage: usage})
		}
	}
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		if usage := threadUsage(p.PID, tid); usage != nil {
			set(tid, usage)
		}
	}
	if earlier != nil {
		for _, t := range earlier.Threads {
			if t.Usage != nil {
				set(t.TID, t.Usage)
			}
		}
	}
}

// threadUsage returns nil if the thread is gone. gopsutil gives only a thread's CPU time.
func threadUsage(pid, tid int) *profile.ThreadUsage {
	file := func(name string) string {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/%s", pid, tid, name))
		return string(data)
	}
	return parseThreadUsage(file("stat"), file("status"), file("sched"), file("schedstat"))
}

func parseThreadUsage(stat, status, sched, schedstat string) *profile.ThreadUsage {
	// Fields of stat, counted from the one after the name, which may hold anything.
	const minorFaults, majorFaults, userTicks, systemTicks = 7, 9, 11, 12
	const tick = 10 * time.Millisecond
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) <= systemTicks || status == "" {
		return nil
	}
	number := func(i int) uint64 {
		n, _ := strconv.ParseUint(fields[i], 10, 38) // so that ticks fit a Duration
		return n
	}
	u := &profile.ThreadUsage{
		CPU:         time.Duration(number(userTicks)+number(systemTicks)) * tick,
		MinorFaults: number(minorFaults), MajorFaults: number(majorFaults),
	}
	procField(status, "Cpus_allowed_list", &u.AllowedCPUs)
	procField(status, "voluntary_ctxt_switches", &u.VoluntarySwitches)
	procField(status, "nonvoluntary_ctxt_switches", &u.InvoluntarySwitches)
	if migrations := new(uint64); procField(sched, "se.nr_migrations", migrations) {
		u.Migrations = migrations
	}
	// Where the kernel keeps these, they are in nanoseconds.
	var running, queued time.Duration
	if _, err := fmt.Sscan(schedstat, &running, &queued); err == nil && running > 0 {
		u.CPU, u.Queued = running, &queued
	}
	return u
}
