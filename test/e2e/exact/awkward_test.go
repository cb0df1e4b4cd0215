package exact

import (
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// awkwardScenes are those of testdata/common/awkward. Each prints a line of its own that must hold the text.
var awkwardScenes = []struct {
	name, text string
	status     int
}{
	{name: "coroutine-above-data", text: "65536 of 65536 bytes"},
	{name: "coroutine-above-guard-page"},
	{name: "coroutine-within-the-stack"},
	{name: "smallest-thread"},
	{name: "thread-above-data", text: "65536 of 65536 bytes"},
	{name: "full-signal-stack", text: "65536 of 65536 bytes"},
	{name: "unused-signal-stack", text: "131072 bytes are intact"},
	{name: "recover-from-overflows"},
	{name: "nested-handlers"},
	{name: "disarming-signal-stack", text: "65536 of 65536 bytes"},
	{name: "large-handler-without-signal-stack"},
	{name: "signal-stack-by-system-call", text: "65536 of 65536 bytes"},
	{name: "fortified-longjmp"},
	{name: "signals-together", text: "bytes down"},
	{name: "handler-switches-context"},
	{name: "handler-changes-thread"},
	{name: "handle-every-signal", text: "signal 23 came 1 times"},
	{name: "block-every-signal", text: "signal 23 was pending"},
	{name: "read-actions-back", text: "came 1 time"},
	{name: "own-timers", text: "both timers fired: 1"},
	{name: "change-ids-and-cancel"},
	{name: "asynchronous-read"},
	{name: "c11-thread"},
	{name: "no-room-for-signals"},
	{name: "every-descriptor", text: "opened "},
	{name: "threads-that-never-allocate", text: "malloc has "},
	{name: "lowest-descriptor-while-threads-end"},
	{name: "floating-point-flags", text: "flags 0,"},
	{name: "floating-point-traps"},
	{name: "blocking-calls"},
	{name: "children", text: "SigBlk"},
	{name: "look-for-mpi", text: "a weak reference is null"},
	{name: "die", status: 3},
}

// withLimit runs a command with a soft limit on descriptors that is below the hard one, as most systems have.
func withLimit(command ...string) []string {
	return append([]string{"sh", "-c", `ulimit -Sn 512; exec "$@"`, "sh"}, command...)
}

// wantAwkwardScenes runs each scene with and without gprof-mpi. The program prints its guard bytes, signal
// state, descriptors and floating-point state, so equal output means that none has changed.
func wantAwkwardScenes(home *mpitest.Sandbox, launcher ...string) {
	for _, scene := range awkwardScenes {
		home.Run(scene.name, func(t *testing.T) {
			s := mpitest.New(t, home.MPI)
			command := slices.Concat(launcher, []string{home.Path("app"), scene.name})
			alone := s.Try(withLimit(command...)...)
			profiled := s.Try(withLimit(append([]string{"gprof-mpi", "run", "-o", "result", "--"}, command...)...)...)
			if alone.Code() != scene.status || !strings.Contains(alone.Out.String(), scene.text) {
				t.Fatalf("without gprof-mpi, want %q and status %d: %s", scene.text, scene.status, alone)
			}
			if profiled.Code() != scene.status || scene.status == 0 && profiled.Out.String() != alone.Out.String() {
				t.Fatalf("without:\n%s\nwith:\n%s", alone, profiled)
			}
			// Each spends at least a quarter of a second in or around spin.
			if seconds := s.Hotspot(s.Report("result"), "spin").SelfSeconds; seconds < 0.12 {
				t.Errorf("spin has %.3f s of samples", seconds)
			}
		})
	}
}

func TestAwkwardPrograms(t *testing.T) {
	t.Run("serial", func(t *testing.T) {
		s := mpitest.New(t, mpitest.MPI{})
		s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
		wantAwkwardScenes(s)
	})
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.BuildAwkward(s.MPI.CC, "app", s.MPI.Libs...)
		wantAwkwardScenes(s, s.MPI.Launch("1")...)
	})
}

// Where the hard limit is as low as the soft one, our descriptors have to lie below it.
func TestThreeDescriptorsWhateverTheThreads(t *testing.T) {
	s := mpitest.New(t, mpitest.MPI{})
	s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
	opened := func(command string) int {
		count, _ := strconv.Atoi(strings.Fields(s.Must("sh", "-c", "ulimit -n 256; "+command).Out.String())[1])
		return count
	}
	if alone, profiled := opened("./app every-descriptor"), opened("gprof-mpi run ./app every-descriptor"); alone < 200 || profiled < alone-3 {
		t.Errorf("it opens %d files alone, and %d under gprof-mpi", alone, profiled)
	}
}

// Go's runtime takes the signal stack that it finds for its own, and preempts by a signal.
func TestGoProgramWithASignalStack(t *testing.T) {
	s := mpitest.New(t, mpitest.MPI{})
	mpitest.AsDeveloper(t, []string{"CGO_ENABLED=1"}, "go", "build", "-o", s.Path("app"), mpitest.Repository("testdata/exact/preempted/main.go"))
	s.WantText(s.Must("gprof-mpi", "run", "-o", "result", "./app").Out.String(), "collected")
}

func TestUnderValgrind(t *testing.T) {
	s := mpitest.New(t, mpitest.MPI{})
	s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
	for _, scene := range []string{"c11-thread", "nested-handlers"} {
		s.Must("gprof-mpi", "run", "-o", scene, "valgrind", "-q", "--error-exitcode=9", "./app", scene)
	}
}

func TestMixedWaitallIsUnchanged(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.ErrorsReturn)
		plain := s.Must(s.MPI.Launch("2", s.Build("exact/mixed_waitall.c"))...).Out.String()
		if !s.MPI.IsOpenMPI() {
			// The one difference, which docs/usage.md states: MPICH from 4.1 on frees the request after the one that failed, if it is given no statuses.
			plain = regexp.MustCompile(`(?m)^([14]: .* and) null$`).ReplaceAllString(plain, "$1 alive")
		}
		if got := s.Must(s.Profiling(2, "./app")...).Out.String(); got != plain || strings.Count(got, "\n") != 6 {
			s.Errorf("without:\n%s\nwith:\n%s", plain, got)
		}
		// Of each kind, 4 receives have room for their 12 bytes. MPICH's family stops at the first that fails.
		functions := s.Report("result").Ranks[0].Functions
		for _, name := range []string{"MPI_Start", "MPI_Irecv"} {
			if got := *s.Function(functions, name).BytesReceived; got != 48 && (s.MPI.IsOpenMPI() || got < 24) {
				s.Errorf("%s received %d bytes", name, got)
			}
		}
	})
}

// The library is compiled here, against this machine's glibc.
func TestOlderGlibcThanTheLibrarys(t *testing.T) {
	glibc := mpitest.Repository(".cache/glibc", runtime.GOARCH)
	if _, err := os.Stat(glibc); err != nil {
		t.Skip("it needs glibc 2.17, which `make test` installs if there is micromamba")
	}
	s := mpitest.New(t, mpitest.MPI{})
	cc, link := s.OldGlibc(glibc)
	s.Compile(cc, "libstub.so", "common/stub_mpi.c", "-shared", "-fPIC")
	s.Compile(cc, "app", "common/stub_threads.c", slices.Concat(link, []string{s.Path("libstub.so"), "-ldl"})...)
	if job := s.Must("gprof-mpi", "run", "-o", "result", "./app"); job.Out.String() != "2.17\n" {
		t.Errorf("the program did not run on glibc 2.17: %s", job)
	}
	s.WantStubThreads(s.Report("result"))

	// That glibc keeps its threads in a library of their own, and installs its signal handlers at once.
	s.BuildAwkward(cc, "awkward", append(link, "-DSERIAL")...)
	for _, scene := range []string{"full-signal-stack", "smallest-thread", "handle-every-signal", "asynchronous-read"} {
		alone := s.Must(withLimit("./awkward", scene)...).Out.String()
		if profiled := s.Must(withLimit("gprof-mpi", "run", "-o", scene, "./awkward", scene)...); profiled.Out.String() != alone {
			t.Errorf("without:\n%s\nwith:\n%s", alone, profiled)
		}
		s.Hotspot(s.Report(scene), "spin")
	}
}
