package exact

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// fileCounts is what can be told of a file's use from the system calls.
type fileCounts struct{ reads, writes, syncs, bytesRead, bytesWritten uint64 }

// countsOf requires that all files lie in the sandbox, and returns them by name.
func countsOf(s *mpitest.Sandbox, r *report.Report) map[string]fileCounts {
	counts := map[string]fileCounts{}
	for _, f := range r.IO.Files {
		if path.Dir(f.Path) != s.Dir {
			s.Errorf("%s is listed, which the program does not use", f.Path)
		}
		counts[path.Base(f.Path)] = fileCounts{f.Reads, f.Writes, f.Syncs, f.BytesRead, f.BytesWritten}
	}
	return counts
}

var (
	tracedCall   = regexp.MustCompile(`^(\w+)\(\d+<[^>]*/(\w+\.dat)>(?:, \d+<[^>]*/(\w+\.dat)>)?.* = (\d+)$`)
	straceOutput = regexp.MustCompile(`^strace\.\d+$`)
)

// countsByStrace runs the program without us.
func countsByStrace(s *mpitest.Sandbox) map[string]fileCounts {
	if traced := s.Try("strace", "-o", "/dev/null", "true"); traced.Code() != 0 {
		s.Skip("strace cannot trace here: ", traced)
	}
	s.Must(s.MPI.Launch("1", "strace", "-ff", "-y", "-s", "0", "-o", "strace", "./app")...)
	counts := map[string]fileCounts{}
	for _, file := range strings.Fields(s.Must("ls").Out.String()) {
		if !straceOutput.MatchString(file) {
			continue
		}
		for line := range strings.SplitSeq(s.Read(file), "\n") {
			call := tracedCall.FindStringSubmatch(line)
			if call == nil {
				continue
			}
			c, source := counts[call[2]], counts[call[3]]
			switch bytes, _ := strconv.ParseUint(call[4], 10, 64); {
			case strings.Contains(call[1], "read"):
				c.reads, c.bytesRead = c.reads+1, c.bytesRead+bytes
			case strings.Contains(call[1], "write"):
				c.writes, c.bytesWritten = c.writes+1, c.bytesWritten+bytes
			case strings.Contains(call[1], "sync"):
				c.syncs++
			case call[1] == "sendfile":
				c.writes, c.bytesWritten = c.writes+1, c.bytesWritten+bytes
				source.reads, source.bytesRead = source.reads+1, source.bytesRead+bytes
				counts[call[3]] = source
			}
			counts[call[2]] = c
		}
	}
	s.Must("sh", "-c", "rm *.dat")
	return counts
}

func TestFilesAgreeWithStrace(t *testing.T) {
	t.Parallel()
	for _, program := range [][]string{
		{"exact/file_calls.c"}, {"exact/file_calls.c", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-Wl,-z,now"},
		{"exact/file_streams.cc"}, {"exact/file_units.F90"},
	} {
		t.Run(strings.Join(program, " "), func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.OpenMPI())
			s.Build(program[0], program[1:]...)
			want := countsByStrace(s)
			if got := countsOf(s, s.Profile(1, "./app")); len(want) < 2 || !maps.Equal(got, want) {
				t.Errorf("the files are\n%v\nand strace has\n%v", got, want)
			}
		})
	}
}

func TestMPIIOCountsOnceUnderItsFile(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		r := s.Profile(2, s.Build("exact/file_mpi.c"))
		want := map[string]fileCounts{"shared.dat": {2 * 3, 2 * 4, 2, 2 * 1240, 2 * 1386}, "own.dat": {writes: 1, bytesWritten: 64}}
		if got := countsOf(s, r); !maps.Equal(got, want) {
			s.Errorf("the files are %v, want %v", got, want)
		}
		for _, f := range r.IO.Files {
			ranks := map[string][]int{"shared.dat": {0, 1}, "own.dat": {0}}[path.Base(f.Path)]
			if !f.MPIIO || !slices.Equal(f.Ranks, ranks) || f.Opens != uint64(len(ranks)) {
				s.Errorf("%+v", f)
			}
		}
		if own, other := r.Ranks[0].IO.BytesWritten, r.Ranks[1].IO.BytesWritten; own != 1386+64 || other != 1386 {
			s.Errorf("the ranks wrote %d and %d bytes", own, other)
		}
	})
}

func TestFilesBeyondTheTableAreFolded(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(1, s.Build("exact/file_calls.c"), "many")
	s.WantNotes(r, "folded-files")
	var bytes uint64
	for _, f := range r.IO.Files {
		bytes += f.BytesWritten
	}
	if r.IO.Writes != 5000+2 || bytes != 5000*2+7+9 || len(r.IO.Files) > 4096 {
		t.Errorf("%d writes of %d bytes in %d files", r.IO.Writes, bytes, len(r.IO.Files))
	}
	// IPM's figures leave out what came before init and after finalize.
	wantBanners(s, s.Output("report", "result", "--format", "ipm"), 1, "# I/O : 10000 10000 10000 10000")
}

func TestAnotherToolThatWrapsFilesSeesThemToo(t *testing.T) {
	t.Parallel()
	for name, order := range map[string]string{"before us": "%[1]s:%[2]s", "after us": "%[2]s:%[1]s"} {
		t.Run(name, func(t *testing.T) {
			s := mpitest.Parallel(t, mpitest.MPICH())
			s.Build("exact/file_calls.c")
			s.BuildLibrary("tool.so", "exact/io_tool.c")
			preload := "LD_PRELOAD=" + fmt.Sprintf(order, s.Path("tool.so"), s.Library())
			s.Must(s.Profiling(1, "env", preload, "./app")...).WantOutput("the tool saw 6000 writes and 1 stream\n")
			got := countsOf(s, s.Report("result"))
			if got["threads.dat"] != (fileCounts{writes: 6000, bytesWritten: 18000}) || got["wide.dat"].bytesWritten != 19 || got["posix.dat"].writes != 104 {
				t.Errorf("%v", got)
			}
		})
	}
}

func TestALibrarysNamesakesOfLibcAreLeftAlone(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.BuildLibrary("libnamesakes.so", "exact/namesakes.c")
	s.Build("exact/namesakes.c", "-DPROGRAM", "-L.", "-lnamesakes", "-Wl,-rpath,$ORIGIN")
	s.Must("gprof-mpi", "run", "./app").WantOutput("2.5 36\n")
}

func TestASecretInAFilesNameIsHidden(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Env = append(s.Env, "MY_TOKEN=redirected")
	got := countsOf(s, s.Profile(1, s.Build("exact/file_calls.c")))
	if _, shown := got["redirected.dat"]; shown || got["[hidden].dat"].bytesWritten != 222 {
		t.Errorf("%v", got)
	}
}
