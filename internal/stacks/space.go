package stacks

import (
	"fmt"
	"os"
	"sort"
	"strconv"
	"strings"
)

// region is an executable mapping.
type region struct {
	start, end, offset uint64
	file, path         string
	module             *module // nil for code that was generated at run time
	bias               uint64  // or 0 until it is needed
}

// readRegions returns nil if the process is gone.
func readRegions(pid int) []region {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	return parseRegions(string(maps))
}

func parseRegions(maps string) []region {
	var regions []region
	for line := range strings.Lines(maps) {
		// range, permissions, offset, device, inode, path
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(f) < 6 || !strings.Contains(f[1], "x") {
			continue
		}
		hex := func(s string) uint64 {
			n, _ := strconv.ParseUint(s, 16, 64)
			return n
		}
		start, end, _ := strings.Cut(f[0], "-")
		r := region{start: hex(start), end: hex(end), offset: hex(f[2]), path: strings.TrimLeft(f[5], " ")}
		if r.file = f[3] + " " + f[4] + " " + r.path; r.start < r.end {
			regions = append(regions, r)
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
	regions := readRegions(s.pid)
	if regions == nil {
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
