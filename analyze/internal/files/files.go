// Package files adds up what the ranks did with files, and says where that slows the job.
package files

import (
	"cmp"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Source fills in the IO of the report and its ranks, which is of their whole lives in any view. It follows the source of the states.
var Source = source.Source{
	Figures: describe, Findings: []source.Finder{findSlowIO}, Notes: notes,
	Causes: map[report.Cause]source.CauseWords{report.InIO: {
		Reason: "it reads or writes files",
		Doing:  "on files",
		Advice: "Make this I/O faster, share it among the ranks, or let it go on while they compute.",
	}},
}

// A report lists so many files, and for each so many ranks.
const mostFiles, mostRanksOfFile = 4096, 16

type fileSum struct {
	profile.File
	ranks  []int
	byRank []report.FileOfRank
}

func (s *fileSum) add(rank int, f *profile.File) {
	s.Add(f)
	s.ranks = append(s.ranks, rank)
	own := report.FileOfRank{Rank: rank, FileUse: useOf(f)}
	at, _ := slices.BinarySearchFunc(s.byRank, own, func(a, b report.FileOfRank) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), a.Rank-b.Rank) })
	if at < mostRanksOfFile {
		s.byRank = slices.Insert(s.byRank[:min(len(s.byRank), mostRanksOfFile-1)], at, own)
	}
}

func describe(r *report.Report, scope *source.Scope) {
	var all profile.File
	byPath := map[string]*fileSum{}
	for i, p := range scope.Ranks {
		if !p.HasLives() {
			continue
		}
		var own profile.File
		for _, f := range mergedByPath(p.Files) {
			own.Add(&f)
			stats.At(byPath, cmp.Or(f.Path, report.OtherFiles)).add(int(p.Rank), &f)
		}
		all.Add(&own)
		r.Ranks[i].IO, r.IO = new(useOf(&own)), &report.IO{}
	}
	if r.IO != nil {
		r.IO.FileUse, r.IO.Files = useOf(&all), list(byPath)
	}
}

// mergedByPath is for paths that the library knew by several spellings.
func mergedByPath(files []profile.File) (merged []profile.File) {
	indexes := make(map[string]int, len(files))
	for i := range files {
		at := stats.IndexOf(&merged, indexes, files[i].Path, profile.File{Path: files[i].Path})
		merged[at].Add(&files[i])
	}
	return merged
}

func list(byPath map[string]*fileSum) []report.File {
	seconds := make(map[string]float64, len(byPath))
	for path, sum := range byPath {
		seconds[path] = sum.Time().Seconds()
	}
	paths := stats.TopKeys(seconds, len(seconds), cmp.Compare)
	if len(paths) > mostFiles {
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == report.OtherFiles })
		others := stats.At(byPath, report.OtherFiles)
		for _, path := range paths[mostFiles-1:] {
			others.Add(&byPath[path].File)
			others.ranks = append(others.ranks, byPath[path].ranks...)
		}
		slices.Sort(others.ranks)
		others.ranks, others.byRank = slices.Compact(others.ranks), []report.FileOfRank{}
		paths = append(paths[:mostFiles-1], report.OtherFiles)
	}
	files := make([]report.File, len(paths))
	for i, path := range paths {
		sum := byPath[path]
		files[i] = report.File{Path: path, Ranks: sum.ranks, MPIIO: sum.ByMPI, FileUse: useOf(&sum.File), Sizes: sizesOf(&sum.File), ByRank: sum.byRank}
	}
	return files
}

func useOf(f *profile.File) report.FileUse {
	reads, reading := f.Read.Total()
	writes, writing := f.Write.Total()
	return report.FileUse{
		Opens: f.Opens, Reads: reads, Writes: writes, Syncs: f.Syncs, BytesRead: f.Read.Bytes, BytesWritten: f.Write.Bytes,
		Seconds: f.Time().Seconds(), ReadSeconds: reading.Seconds(), WriteSeconds: writing.Seconds(),
		SyncSeconds: f.Syncing.Seconds(), OpenSeconds: f.Opening.Seconds(), FormattingSeconds: f.Formatting.Seconds(),
	}
}

func sizesOf(f *profile.File) []report.FileSize {
	var classes [profile.FileSizeClasses]report.FileSize
	for _, s := range f.Read.Sizes {
		classes[s.Class].Reads, classes[s.Class].Seconds = s.Calls, s.Time.Seconds()
	}
	for _, s := range f.Write.Sizes {
		classes[s.Class].Writes, classes[s.Class].Seconds = s.Calls, classes[s.Class].Seconds+s.Time.Seconds()
	}
	sizes := []report.FileSize{}
	for class, s := range classes {
		s.MinBytes = 1 << (2 * class) >> 2
		if class < len(classes)-1 {
			s.MaxBytes = new(uint64(1)<<(2*class) - 1)
		}
		if s.Reads+s.Writes > 0 {
			sizes = append(sizes, s)
		}
	}
	return sizes
}

func notes(r *report.Report, _ *source.Scope) (list source.Notes) {
	if r.IO != nil && slices.ContainsFunc(r.IO.Files, func(f report.File) bool { return f.Path == report.OtherFiles }) {
		list.Add("folded-files", "There were too many files, so some count as %s. Totals are exact.", report.OtherFiles)
	}
	return list
}
