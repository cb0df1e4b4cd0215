package ipm

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// callSum is a line in the full banner's list of functions.
type callSum struct {
	calls   uint64
	seconds float64
}

// modules holds what IPM's modules for POSIX I/O and OpenMP measure of one rank.
type modules struct {
	io      callSum
	ioBytes uint64
	// parallel is wall time in parallel regions, and idle the waiting in them, summed over threads.
	parallel, idle float64
	threads        int
	functions      map[string]callSum
}

func (m *modules) addFunction(name string, calls uint64, seconds float64) {
	if calls > 0 {
		m.functions[name] = callSum{m.functions[name].calls + calls, m.functions[name].seconds + seconds}
	}
}

var fileFunctions = []string{"read", "write", "fsync", "open"}

func modulesOf(p *profile.Process) modules {
	if !p.HasLives() {
		return modules{io: callSum{seconds: unknown}, parallel: unknown, idle: unknown, threads: 1}
	}
	m := modules{threads: 1, functions: map[string]callSum{}}
	files := &p.FilesInWall
	m.ioBytes = files.Bytes
	for i, kind := range []profile.FileCalls{files.Reads, files.Writes, files.Syncs, files.Opens} {
		m.addFunction(fileFunctions[i], kind.Calls, kind.Time.Seconds())
		m.io = callSum{m.io.calls + kind.Calls, m.io.seconds + kind.Time.Seconds()}
	}
	if p.OpenMP == nil {
		return m
	}
	var all profile.ParallelRegion
	var members uint64
	for _, region := range p.OpenMP.Regions {
		if !region.Nested {
			all.Calls, all.Time, all.Waiting = all.Calls+region.Calls, all.Time+region.Time, all.Waiting+region.Waiting
			members += region.Calls * uint64(region.Threads)
			m.threads = max(m.threads, region.Threads)
		}
	}
	// The regions are of its whole life.
	m.parallel = p.OpenMP.Parallel.Seconds()
	m.idle = all.Waiting.Seconds() * min(m.parallel/max(all.Time.Seconds(), 1e-12), 1)
	m.addFunction("@OMP_PARALLEL", all.Calls, m.parallel)
	m.addFunction("@OMP_IDLE", members, m.idle)
	return m
}

// addModules switches on those that have something to show. They are not known by region.
func (j *job) addModules() {
	if j.Job.Region != "" {
		return
	}
	for _, t := range j.tasks {
		t.modules = modulesOf(t.Process)
		j.threads = max(j.threads, t.modules.threads)
	}
	j.hasIO = slices.ContainsFunc(j.tasks, func(t *task) bool { return t.modules.ioBytes > 0 })
	j.hasOpenMP = slices.ContainsFunc(j.tasks, func(t *task) bool { return t.modules.parallel > 0 })
	if !j.hasIO { // a file that is only opened is no I/O worth a line
		for _, t := range j.tasks {
			for _, name := range fileFunctions {
				delete(t.modules.functions, name)
			}
		}
	}
}

// perTask returns one figure of every task.
func perTask[T any](j *job, figure func(*task) T) []T {
	values := make([]T, len(j.tasks))
	for i, t := range j.tasks {
		values[i] = figure(t)
	}
	return values
}
