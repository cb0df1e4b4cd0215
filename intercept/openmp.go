//go:build linux

package intercept

import (
	"slices"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	openMPSection = unsafe.Offsetof(segment.OpenMP)
	parallelRows  = openMPSection + unsafe.Offsetof(segment.OpenMP.Rows)
)

// copyOpenMP leaves the regions in the order of the library's table, and without their stacks.
func (r *Recording) copyOpenMP() (_ fill, err error) {
	totals := readOne[layout.OpenMPTotals](r, openMPSection, &err)
	rows := read[layout.Parallel](r, parallelRows, totals.Count, layout.MaxParallel, &err)
	var threads []layout.States
	if err == nil && slices.ContainsFunc(rows, func(row layout.Parallel) bool { return row.OpenSince != 0 }) {
		threads, err = r.readStates()
	}
	return func(p *profile.Process, s *snapshot, tables *Tables) error {
		if len(rows) <= 1 {
			return nil
		}
		last := totals.OpenLast
		if totals.Closed == 0 {
			last = busyTicks(totals.Open, s.now)
		}
		o := &profile.OpenMP{Parallel: min(s.duration(last-min(totals.OpenFirst+totals.Alone, last)), p.Wall)}
		o.MPI = min(s.duration(totals.MPI), o.Parallel, p.MPI)
		for i := range rows {
			addOpenCall(&rows[i], threads, s.now)
			o.Regions = append(o.Regions, s.parallelRegion(&rows[i], tables))
		}
		p.OpenMP = o
		return nil
	}, err
}

// addOpenCall adds the rest of a call that has not ended. Whether its threads' waiting is imbalance is not known before the next barrier.
func addOpenCall(row *layout.Parallel, threads []layout.States, now uint64) {
	if row.OpenSince == 0 || row.OpenSince >= now {
		return
	}
	open, size := now-row.OpenSince, max(row.Threads, 1)
	var waited uint64
	for i := range threads {
		t := &threads[i]
		hasFinished := t.Now == layout.InIdle && t.Since >= row.OpenSince // an idle thread may be of no team
		if waits := t.Now == layout.InTeam || hasFinished; waits && t.Ended == 0 && row.Nested == 0 {
			waited += min(now-min(t.Since, now), open)
		}
	}
	worked := open*size - min(waited, open*size)
	row.Ticks, row.Spent, row.Worked = row.Ticks+open, row.Spent+open*size, row.Worked+worked
	row.Busiest, row.Mean, row.Stalled = row.Busiest+worked/size, row.Mean+worked/size, row.Stalled+open-worked/size
}

func (s *snapshot) parallelRegion(raw *layout.Parallel, tables *Tables) profile.ParallelRegion {
	region := profile.ParallelRegion{
		Stack: profile.Folded, Body: profile.None, Nested: raw.Nested != 0, Threads: int(raw.Threads), Calls: raw.Calls,
		Time: s.duration(raw.Ticks), Busiest: s.duration(raw.Busiest), Mean: s.duration(raw.Mean), MPI: s.duration(raw.MPI),
		Stalled: s.duration(raw.Stalled), Spent: s.duration(raw.Spent), Waiting: s.duration(raw.Spent - min(raw.Worked, raw.Spent)),
	}
	if body := s.placeOf(raw.Body, tables); body.Module.Path != "" {
		region.Body = tables.Location(body.Module, body.Address)
	}
	return region
}

// Opener returns the call path to a parallel region, or nil if that is not known. If a worker has opened it,
// parent is the earlier region for which that works, and else None. It must not be called during another goroutine's Drain.
func (r *Recording) Opener(region int) (path *Path, parent int) {
	s, err := r.snapshot()
	if region <= 0 || region >= layout.MaxParallel {
		return nil, profile.None
	}
	row := readOne[layout.Parallel](r, parallelRows+uintptr(region)*unsafe.Sizeof(layout.Parallel{}), &err)
	if err != nil || row.Site == 0 || int(row.Parent) > region {
		return nil, profile.None
	}
	path = s.pathOf(row.Site, &r.openers)
	path.Cut = path.Cut || !path.whole
	return path, int(row.Parent) - 1
}
