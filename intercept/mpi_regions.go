//go:build linux

package intercept

import (
	"cmp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// readRegions keeps the names if the program speaks IPM's dialect, and else the
// pauses. A name that is not believed may be any of the program's data, and is not stored.
func (s *snapshot) readRegions(p *profile.Process, end ticks) {
	if len(s.regions) < 2 {
		return
	}
	named := s.Pcontrol == layout.PcontrolIPM
	if named {
		p.Lost.Regions = s.Lost[layout.LostRegions]
	}
	p.Regions = make([]profile.Region, len(s.regions))
	for i, raw := range s.regions {
		r := &p.Regions[i]
		r.Parent, r.Wall, r.MPI = int(raw.Parent), s.duration(raw.Wall), s.duration(raw.Busy)
		if i == int(s.Region) {
			r.Wall += s.between(cmp.Or(s.RegionStart, s.InitEnd), end)
			r.MPI += max(p.MPI-s.duration(s.RegionBusy), 0)
		}
		r.MPI = min(r.MPI, r.Wall)
		switch paused := raw.Paused != 0; {
		case named && !paused:
			r.Name, r.Entries = strings.ToValidUTF8(text(raw.Name[:]), "?"), raw.Entries
		case paused && !named:
			r.Paused, r.Entries = true, raw.Entries
		}
	}
}
