//go:build linux

package intercept

import (
	"encoding/hex"
	"slices"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Place is an address in a module, or in none if that has no path.
type Place struct {
	Module  profile.Module
	Address uint64
}

// Path is the way to an MPI call, as the rank has recorded it. Its lists start with the innermost.
type Path struct {
	Native []Place // never empty; the addresses lie within call instructions
	// Heights holds the stack pointer of each native frame, as PythonFrame.Height counts.
	Heights []uint64
	Python  []PythonFrame
	// These say that there are further frames.
	Cut, PythonCut bool

	whole bool // else the rank knew only the call's return address
}

type siteKey struct {
	site     uint64
	function uint16
}

// site returns the location of a call of the function with a number.
func (s *snapshot) site(tables *Tables, site uint64, function uint16) int {
	key := siteKey{site, function}
	for _, sites := range []map[siteKey]int{s.recording.sites, s.unplaced} {
		if location, known := sites[key]; known {
			return location
		}
	}
	path := s.pathOf(site, tables)
	places := path.Native
	if tables.Complete != nil {
		places = tables.Complete(path, functions()[function].Name)
	}
	location := tables.Location(places[0].Module, places[0].Address)
	if path.whole {
		location = tables.pathLocation(places, path.PythonCut || path.Cut && path.Python == nil) // whole Python frames say all that matters
	}
	// A file that is missing may have been listed since the snapshot.
	if slices.ContainsFunc(path.Native, func(p Place) bool { return p.Module.Path == "" }) {
		s.unplaced[key] = location
	} else {
		s.recording.sites[key] = location
	}
	return location
}

// pathOf reads a site's records. If they are damaged, it gives what the site itself tells.
func (s *snapshot) pathOf(site uint64, tables *Tables) *Path {
	path := &Path{}
	if tag := uint32(site >> layout.AddressBits); tag >= layout.PathTag {
		site &= 1<<layout.AddressBits - 1
		head, frames := s.recording.pathRecord(tag - layout.PathTag)
		if head.Native != 0 {
			path.Python, path.PythonCut = s.recording.pythonFrames(cutValues[layout.PythonFrame](&frames, int(head.Frames))), head.Cut != 0
			head, frames = s.recording.pathRecord(uint32(head.Native))
		}
		path.Cut = head.Cut != 0
		for _, f := range cutValues[layout.PathFrame](&frames, int(head.Frames)) {
			path.Native, path.Heights = append(path.Native, s.placeOf(f.Site-1, tables)), append(path.Heights, f.Height)
		}
	}
	if path.Native == nil {
		return &Path{Native: []Place{s.placeOf(site-1, tables)}, Heights: []uint64{0}}
	}
	path.whole = true
	return path
}

func (r *Recording) pathRecord(number uint32) (head layout.Path, frames []byte) {
	frames = r.record(unsafe.Offsetof(segment.Paths), number)
	if heads := cutValues[layout.Path](&frames, 1); heads != nil {
		head = heads[0]
	}
	return head, frames
}

// placeOf takes the load address out of an address in a process.
func (s *snapshot) placeOf(address uint64, tables *Tables) Place {
	for i := range s.modules {
		if m := &s.modules[i]; address >= m.Start && address < m.End {
			id := m.BuildID[:min(m.BuildIDSize, uint64(len(m.BuildID)))]
			return Place{profile.Module{Path: tables.resolved(text(m.Path[:])), BuildID: hex.EncodeToString(id)}, address - m.Bias}
		}
	}
	return Place{Address: address}
}
