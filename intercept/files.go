//go:build linux

package intercept

import (
	"path"
	"strings"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const fileSection = unsafe.Offsetof(segment.IO)

var _ = [1]struct{}{}[layout.FileSizeClasses^profile.FileSizeClasses]

// copyFiles leaves Process.Files in the order of the library's table, for samples to refer to.
func (r *Recording) copyFiles() (_ fill, err error) {
	count := *readOne[uint32](r, fileSection+unsafe.Offsetof(segment.IO.Count), &err)
	files := read[layout.File](r, fileSection+unsafe.Offsetof(segment.IO.Files), count, layout.MaxFiles, &err)
	wall := readOne[layout.WallFiles](r, fileSection+unsafe.Offsetof(segment.IO.Wall), &err)
	// Names never change, so each is read once.
	if used, known := *readOne[uint32](r, fileSection+unsafe.Offsetof(segment.IO.Used), &err), len(r.fileNames); int(used) > known {
		at := fileSection + unsafe.Offsetof(segment.IO.Names) + uintptr(known)
		r.fileNames = append(r.fileNames, read[byte](r, at, used-uint32(known), layout.FileNameBytes-known, &err)...)
	}
	return func(p *profile.Process, s *snapshot, _ *Tables) error {
		p.Files = make([]profile.File, len(files))
		for i := range files {
			raw := &files[i]
			p.Files[i] = profile.File{
				Path: r.nameOf(raw), ByMPI: raw.ByMPI != 0, Opens: raw.Opens, Syncs: raw.Syncs,
				Read: s.transfersOf(&raw.Transfers[layout.FileRead]), Write: s.transfersOf(&raw.Transfers[layout.FileWrite]),
				Opening: s.duration(raw.OpenTicks), Syncing: s.duration(raw.SyncTicks),
			}
		}
		last := profile.TotalsOf(p.Files)
		if wall.Closed != 0 {
			last = s.totalsOf(&wall.Last)
		}
		p.FilesInWall = last.Since(s.totalsOf(&wall.First))
		return nil
	}, err
}

func (r *Recording) nameOf(f *layout.File) string {
	start, end := int(f.NameStart), int(f.NameStart)+int(f.NameSize)
	if start == end || end > len(r.fileNames) {
		return ""
	}
	return path.Clean(strings.TrimSuffix(string(r.fileNames[start:end]), " (deleted)"))
}

func (s *snapshot) transfersOf(raw *layout.Transfers) profile.Transfers {
	t := profile.Transfers{Bytes: raw.Bytes}
	for class, calls := range raw.Calls {
		if calls > 0 || raw.Ticks[class] > 0 {
			t.Sizes = append(t.Sizes, profile.FileSize{Class: class, Calls: calls, Time: s.duration(raw.Ticks[class])})
		}
	}
	return t
}

func (s *snapshot) totalsOf(raw *layout.FileTotals) profile.FileTotals {
	kind := func(i int) profile.FileCalls {
		return profile.FileCalls{Calls: raw.Calls[i], Time: s.duration(raw.Ticks[i])}
	}
	return profile.FileTotals{
		Reads: kind(layout.FileRead), Writes: kind(layout.FileWrite), Syncs: kind(layout.FileSync), Opens: kind(layout.FileOpen), Bytes: raw.Bytes,
	}
}
