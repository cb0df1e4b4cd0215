package mpitest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// PathScenes are those of exact/paths.c that WantPaths knows.
const PathScenes = "by_turns arrays recursion threads tails libraries"

// CallsByPath leaves out main and play, which start nearly every path.
func CallsByPath(r *report.Report) map[string]uint64 {
	calls := map[string]uint64{}
	for _, p := range r.MPI.CallPaths {
		path := slices.DeleteFunc(slices.Clone(p.Path), func(name string) bool { return name == "main" || name == "play" })
		if p.Partial {
			path = slices.Concat([]string{"..."}, slices.Compact(path))
		}
		calls[strings.Join(append(path, p.Name), " ")] += p.Calls
	}
	return calls
}

// WantPaths requires the calls that one rank makes by each way in those scenes.
func (s *Sandbox) WantPaths(r *report.Report) {
	s.Helper()
	want := map[string]uint64{
		"by_turns left meet MPI_Barrier": 200, "by_turns right meet MPI_Barrier": 100,
		"arrays shallow sized meet MPI_Barrier": 400, "arrays deep sized meet MPI_Barrier": 800,
		"recursion descend descend descend meet MPI_Barrier": 1, "... descend meet MPI_Barrier": 1,
		"worker left meet MPI_Barrier": 5,
		"tails jumps MPI_Barrier":      1, "tails jumps_on jumps MPI_Barrier": 1, "tails jumps_to_library library_sum MPI_Allreduce": 1,
		"tails jumps_either_way MPI_Barrier": 2, "tails jumps_either_way MPI_Comm_size": 3,
		"libraries library_sum MPI_Allreduce": 1, "libraries library_jump MPI_Barrier": 1, "libraries library_each left meet MPI_Barrier": 1,
	}
	if got := CallsByPath(r); !maps.Equal(got, want) {
		s.Errorf("got  %v\nwant %v", got, want)
	}
}

// InstallLibrary builds exact/paths_library.c into a folder, and returns the flags that link it.
// If that is called lib, it gets the folder include beside it that marks an installation.
func (s *Sandbox) InstallLibrary(folder string) []string {
	s.Helper()
	s.Must("mkdir", "-p", folder, filepath.Join(folder, "../include"))
	s.Compile(s.MPI.CC, filepath.Join(folder, "libsums.so"), "exact/paths_library.c", append([]string{"-shared", "-fPIC"}, s.MPI.Libs...)...)
	return []string{"-L" + folder, "-lsums", "-Wl,-rpath,$ORIGIN/" + folder}
}
