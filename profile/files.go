package profile

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// FileSizeClasses divides reads and writes by powers of 4: class k is below 4^k bytes, and the last has no end.
const FileSizeClasses = 16

// File is all that a process did with one file in its whole life.
type File struct {
	// Path is absolute. It is empty in the record that stands for the files beyond the limit.
	Path string `cbor:"1,keyasint,omitempty"`
	// ByMPI says that it was opened with MPI_File_open. The calls that MPI made for that are not counted.
	ByMPI bool      `cbor:"2,keyasint,omitempty"`
	Opens uint64    `cbor:"3,keyasint,omitempty"`
	Syncs uint64    `cbor:"4,keyasint,omitempty"`
	Read  Transfers `cbor:"5,keyasint,omitzero"`
	Write Transfers `cbor:"6,keyasint,omitzero"`
	// Opening includes closing, and all else that neither moves data nor syncs.
	Opening time.Duration `cbor:"7,keyasint,omitempty"`
	Syncing time.Duration `cbor:"8,keyasint,omitempty"`
	// Formatting is sampled.
	Formatting time.Duration `cbor:"9,keyasint,omitempty"`
}

// Transfers adds up the reads or the writes of a file.
type Transfers struct {
	Bytes uint64 `cbor:"1,keyasint,omitempty"`
	// Sizes holds the classes that occur, rising.
	Sizes []FileSize `cbor:"2,keyasint,omitempty"`
}

// FileSize is the transfers of one size class. The last class also has the time of calls whose size was not yet known.
type FileSize struct {
	Class int           `cbor:"1,keyasint,omitempty"`
	Calls uint64        `cbor:"2,keyasint,omitempty"`
	Time  time.Duration `cbor:"3,keyasint,omitempty"`
}

// Total returns the calls and their time.
func (t *Transfers) Total() (calls uint64, spent time.Duration) {
	for _, s := range t.Sizes {
		calls, spent = calls+s.Calls, spent+s.Time
	}
	return calls, spent
}

func (t *Transfers) add(other *Transfers) {
	t.Bytes += other.Bytes
	for _, s := range other.Sizes {
		i, found := slices.BinarySearchFunc(t.Sizes, s.Class, func(s FileSize, class int) int { return s.Class - class })
		if !found {
			t.Sizes = slices.Insert(t.Sizes, i, FileSize{Class: s.Class})
		}
		t.Sizes[i].Calls += s.Calls
		t.Sizes[i].Time += s.Time
	}
}

// Add adds the counts of another record.
func (f *File) Add(other *File) {
	f.ByMPI = f.ByMPI || other.ByMPI
	f.Opens, f.Syncs = f.Opens+other.Opens, f.Syncs+other.Syncs
	f.Opening, f.Syncing, f.Formatting = f.Opening+other.Opening, f.Syncing+other.Syncing, f.Formatting+other.Formatting
	f.Read.add(&other.Read)
	f.Write.add(&other.Write)
}

// Time returns all that was spent on the file.
func (f *File) Time() time.Duration {
	_, reading := f.Read.Total()
	_, writing := f.Write.Total()
	return reading + writing + f.Opening + f.Syncing + f.Formatting
}

// FoldedFiles returns the files that a rank keeps in a world of the given size: those that took most time. The others share one record.
func FoldedFiles(files []File, size int) []File {
	kept := max(1<<16/max(size, 1), 32)
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(b.Time(), a.Time()) })
	var list []File
	var others File
	for i := range files {
		if f := &files[i]; f.Path == "" || len(list) == kept {
			others.Add(f)
		} else {
			list = append(list, *f)
		}
	}
	if others.Opens > 0 || others.Time() > 0 {
		list = append(list, others)
	}
	return list
}

// FileTotals adds up the calls on files that are not ByMPI.
type FileTotals struct {
	Reads  FileCalls `cbor:"1,keyasint,omitzero"`
	Writes FileCalls `cbor:"2,keyasint,omitzero"`
	Syncs  FileCalls `cbor:"3,keyasint,omitzero"`
	Opens  FileCalls `cbor:"4,keyasint,omitzero"`
	Bytes  uint64    `cbor:"5,keyasint,omitempty"`
}

// FileCalls is those of one kind.
type FileCalls struct {
	Calls uint64        `cbor:"1,keyasint,omitempty"`
	Time  time.Duration `cbor:"2,keyasint,omitempty"`
}

// TotalsOf adds up files.
func TotalsOf(files []File) FileTotals {
	var all File
	for i := range files {
		if !files[i].ByMPI {
			all.Add(&files[i])
		}
	}
	t := FileTotals{Syncs: FileCalls{all.Syncs, all.Syncing}, Opens: FileCalls{all.Opens, all.Opening}, Bytes: all.Read.Bytes + all.Write.Bytes}
	t.Reads.Calls, t.Reads.Time = all.Read.Total()
	t.Writes.Calls, t.Writes.Time = all.Write.Total()
	return t
}

// Since returns what has been added to earlier totals. Those can be larger, if MPI has opened one of their files since.
func (t FileTotals) Since(earlier FileTotals) FileTotals {
	less := func(a, b FileCalls) FileCalls {
		if a.Calls <= b.Calls {
			return FileCalls{}
		}
		return FileCalls{a.Calls - b.Calls, max(a.Time-b.Time, 0)}
	}
	return FileTotals{
		less(t.Reads, earlier.Reads), less(t.Writes, earlier.Writes), less(t.Syncs, earlier.Syncs), less(t.Opens, earlier.Opens), t.Bytes - min(earlier.Bytes, t.Bytes),
	}
}

func (p *Process) checkFiles() error {
	if t := &p.FilesInWall; !plausibleTimes(t.Reads.Time, t.Writes.Time, t.Syncs.Time, t.Opens.Time) {
		return errors.New("its time on files is impossible")
	}
	badSize := func(s FileSize) bool { return !within(s.Class, 0, FileSizeClasses) || !plausibleTimes(s.Time) }
	for i := range p.Files {
		f := &p.Files[i]
		if !plausibleTimes(f.Opening, f.Syncing, f.Formatting) || slices.ContainsFunc(f.Read.Sizes, badSize) || slices.ContainsFunc(f.Write.Sizes, badSize) {
			return errors.New("its use of a file is impossible")
		}
	}
	return nil
}
