package stacks

import (
	"fmt"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/procmaps"
)

// region is an executable mapping.
type region struct {
	start, end, offset uint64
	file, path         string
	module             *module // nil for code that was generated at run time
	bias               uint64  // or 0 until it is needed
}

func parseRegions(maps string) []region {
	var regions []region
	for m := range procmaps.Parse(maps) {
		if strings.Contains(m.Permissions, "x") {
			file := fmt.Sprintf("%s %d %s", m.Device, m.Inode, m.Path)
			regions = append(regions, region{start: m.Start, end: m.End, offset: m.Offset, file: file, path: m.Path})
		}
	}
	return regions
}

// space is the code of one process.
type space struct {
	pid     int
	modules *Modules
	regions []region
	// fresh says that regions was read after the samples now being unwound were taken.
	fresh bool
}

func (s *space) refresh() {
	s.fresh = true
	regions := parseRegions(procmaps.Read(s.pid))
	if regions == nil { // the process is gone
		return
	}
	for i, r := range regions {
		if r.path == vdso || strings.HasPrefix(r.path, "/") && !strings.HasPrefix(r.path, "/memfd:") {
			regions[i].module = s.modules.mapped(s.pid, r)
		}
	}
	s.regions = regions
}

// find returns the region that holds an address, or nil.
func (s *space) find(address uint64) *region {
	i := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].end > address })
	if i == len(s.regions) || address < s.regions[i].start {
		return nil
	}
	r := &s.regions[i]
	if r.bias == 0 && r.module != nil {
		r.bias = r.start - r.module.addressOf(r.offset)
	}
	return r
}
