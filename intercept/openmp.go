//go:build linux

package intercept

import (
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
			o.Regions = append(o.Regions, s.parallelRegion(&rows[i], tables))
		}
		p.OpenMP = o
		return nil
	}, err
}

func (s *snapshot) parallelRegion(raw *layout.Parallel, tables *Tables) profile.ParallelRegion {
	region := profile.ParallelRegion{
		Stack: profile.Folded, Body: profile.None, Nested: raw.Nested != 0, Threads: int(raw.Threads), Calls: raw.Calls,
		Time: s.duration(raw.Ticks), Busiest: s.duration(raw.Busiest), Mean: s.duration(raw.Mean), MPI: s.duration(raw.MPI),
		Spent: s.duration(raw.Spent), Waiting: s.duration(raw.Spent - min(raw.Worked, raw.Spent)),
	}
	if body := s.placeOf(raw.Body, tables); body.Module.Path != "" {
		region.Body = tables.Location(body.Module, body.Address)
	}
	return region
}

// Opener returns the way to a parallel region, or nil if that is not known. If a worker has opened it,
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
