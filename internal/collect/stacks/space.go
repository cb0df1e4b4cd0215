package stacks

import (
	"fmt"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
)

// region is an executable mapping.
type region struct {
	start, end, offset uint64
	file, path         string
	module             *module // nil for code that was generated at run time
	bias               uint64  // or 0 until it is needed
	plugin             bool    // it was not there when the process came
}

func parseRegions(maps string) []region {
	var regions []region
	for m := range procmaps.Parse(maps) {
		if strings.Contains(m.Permissions, "x") {
			file := fmt.Sprintf("%s %d %s", m.Device, m.Inode, strings.TrimSuffix(m.Path, deletedSuffix))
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

// refresh looks for code that has been loaded since.
func (s *space) refresh() { s.read(false) }

// refreshAfterUnload also looks for plugins whose place and inode other code has taken.
func (s *space) refreshAfterUnload() { s.read(true) }

func (s *space) read(unloaded bool) {
	s.fresh = true
	regions := parseRegions(procmaps.Read(s.pid))
	if regions == nil { // the process is gone
		return
	}
	for i := range regions {
		r := &regions[i]
		if r.path != vdso && (!strings.HasPrefix(r.path, "/") || strings.HasPrefix(r.path, "/memfd:")) {
			continue
		}
		old := s.at(r.start)
		known := old != nil && old.file == r.file
		r.plugin = s.regions != nil && (!known || old.plugin)
		if known && !unloaded {
			r.module = old.module
		} else {
			r.module = s.modules.mapped(s.pid, *r)
		}
	}
	s.regions = regions
}

// at returns the region that holds an address, or nil.
func (s *space) at(address uint64) *region {
	i := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].end > address })
	if i == len(s.regions) || address < s.regions[i].start {
		return nil
	}
	return &s.regions[i]
}

// find is like at, and makes the region ready for use.
func (s *space) find(address uint64) *region {
	r := s.at(address)
	if r == nil || r.module == nil || r.bias != 0 {
		return r
	}
	r.bias = r.start - r.module.addressOf(r.offset)
	if r.plugin {
		r.module.readAhead()
	}
	return r
}
