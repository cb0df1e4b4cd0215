package collect

import (
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// loadSource notes for how long each CPU has been busy. What the job has not used of that, other processes have.
func loadSource(j *job) {
	const freshFor = 20 * time.Millisecond // the ranks of a checkpoint share one reading
	var first []time.Duration
	var readAt time.Time
	j.hooks.admit = append(j.hooks.admit, func(arrival) {
		if first == nil {
			first = busyTimes()
		}
	})
	j.hooks.amend = append(j.hooks.amend, func(_ *rank, p *profile.Process) {
		if time.Since(readAt) < freshFor {
			return
		}
		busy := busyTimes()
		readAt = time.Now()
		if len(busy) == len(first) {
			for i := range busy {
				busy[i] = max(busy[i]-first[i], 0)
			}
			p.Node.Busy = busy
		}
	})
}

// busyTimes returns them by the CPU's number, since the host started.
func busyTimes() (busy []time.Duration) {
	const mostCPUs = 1 << 14
	times, _ := cpu.Times(true) // without them, nothing is said of other processes
	for _, t := range times {
		if number, err := strconv.Atoi(strings.TrimPrefix(t.CPU, "cpu")); err == nil && number >= len(busy) && number < mostCPUs {
			busy = append(busy, make([]time.Duration, number-len(busy))...)
			busy = append(busy, time.Duration((t.User+t.Nice+t.System)*float64(time.Second)))
		}
	}
	return busy
}
