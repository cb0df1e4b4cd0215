package stacks

import (
	"fmt"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
)

// codeMapping is an executable mapping.
type codeMapping struct {
	start, end, offset uint64
	file, path         string
	module             *module // nil for code that was generated at run time
	bias               uint64  // or 0 until it is needed
	plugin             bool    // it was not there when the process came
}

func parseCodeMappings(maps string) []codeMapping {
	var mappings []codeMapping
	for m := range procmaps.Parse(maps) {
		if strings.Contains(m.Permissions, "x") {
			file := fmt.Sprintf("%s %d %s", m.Device, m.Inode, strings.TrimSuffix(m.Path, deletedSuffix))
			mappings = append(mappings, codeMapping{start: m.Start, end: m.End, offset: m.Offset, file: file, path: m.Path})
		}
	}
	return mappings
}

// addressSpace is the code of one process.
type addressSpace struct {
	pid      int
	modules  *Modules
	mappings []codeMapping
	// upToDate says that mappings was read after the samples now being unwound were taken.
	upToDate bool
}

// refresh looks for code that has been loaded since.
func (s *addressSpace) refresh() { s.read(false) }

// refreshAfterUnload also looks for plugins whose place and inode other code has taken.
func (s *addressSpace) refreshAfterUnload() { s.read(true) }

func (s *addressSpace) read(unloaded bool) {
	s.upToDate = true
	mappings := parseCodeMappings(procmaps.Read(s.pid))
	if mappings == nil { // the process is gone
		return
	}
	for i := range mappings {
		mapping := &mappings[i]
		if mapping.path != vdso && (!strings.HasPrefix(mapping.path, "/") || strings.HasPrefix(mapping.path, "/memfd:")) {
			continue
		}
		old := s.at(mapping.start)
		known := old != nil && old.file == mapping.file
		mapping.plugin = s.mappings != nil && (!known || old.plugin)
		if known && !unloaded {
			mapping.module = old.module
		} else {
			mapping.module = s.modules.mapped(s.pid, *mapping)
		}
	}
	s.mappings = mappings
}

// at returns the mapping that holds an address, or nil.
func (s *addressSpace) at(address uint64) *codeMapping {
	i := sort.Search(len(s.mappings), func(i int) bool { return s.mappings[i].end > address })
	if i == len(s.mappings) || address < s.mappings[i].start {
		return nil
	}
	return &s.mappings[i]
}

// find is like at, and makes the mapping ready for use.
func (s *addressSpace) find(address uint64) *codeMapping {
	mapping := s.at(address)
	if mapping == nil || mapping.module == nil || mapping.bias != 0 {
		return mapping
	}
	mapping.bias = mapping.start - mapping.module.addressOf(mapping.offset)
	if mapping.plugin {
		mapping.module.readAhead()
	}
	return mapping
}

// findOrRefresh is like find, and also looks for code that was loaded before the samples now being unwound were taken.
func (s *addressSpace) findOrRefresh(address uint64) *codeMapping {
	if mapping := s.find(address); mapping != nil || s.upToDate {
		return mapping
	}
	s.refresh()
	return s.find(address)
}
